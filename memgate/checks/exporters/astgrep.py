"""ast-grep rules, with each rule's samples as its tests."""

import re
from typing import Any

from memgate.checks import structure
from memgate.checks.exporters.base import (
    Declined,
    Files,
    Leaf,
    as_yaml,
    labelled,
    linted_leaves,
    sample_code,
    severity,
    whole_path_globs,
)
from memgate.checks.portable.imports import banned_modules
from memgate.checks.portable.patterns import ast_grep_body
from memgate.checks.portable.sources import FAMILIES
from memgate.checks.schema import LANGUAGES, Rule

TOOL = "ast-grep"
Body = dict[str, Any]


def command(folder: str) -> str:
    return f"ast-grep scan -c {folder}/sgconfig.yml"


def _regex(names: list[str]) -> str:
    escaped = (re.sub(r"[\\.+?()|\[\]{}^$]", r"\\\g<0>", name).replace("*", ".*") for name in names)
    return f"({'|'.join(escaped)})"


def _python_attribute(name: str) -> Body:
    """A member reached by its dotted name, in a file that imports the package or, as a fragment, nothing."""
    package, _, rest = name.partition(".")
    spellings = [name, rest] if rest.startswith(package + ".") else [name]
    statement = {"any": [{"kind": "import_statement"}, {"kind": "import_from_statement"}], "stopBy": "end"}
    imports_it = {"has": {**statement, "regex": rf"^(import\s(.*[\s,])?|from\s+){_regex([package])}\b"}}
    file = {"kind": "module", "stopBy": "end", "any": [imports_it, {"not": {"has": statement}}]}
    return {"kind": "attribute", "regex": f"^{_regex(spellings)}$", "inside": file}


def _python_imports(leaf: Leaf) -> Body:
    def imported(names: list[str]) -> Body:
        return {"regex": rf"^{_regex(names)}(\.|\s|$)"}

    banned = banned_modules(leaf)
    forms: list[Body] = [
        {"kind": "import_statement", "has": imported(banned)},
        {"kind": "import_from_statement", "has": {"field": "module_name", **imported(banned)}},
    ]
    for parent, _, name in (each.rpartition(".") for each in banned if "." in each):
        source = {"has": {"field": "module_name", "regex": f"^{_regex([parent])}$"}}
        member = {"has": {**imported([name]), "follows": {"regex": "^import$", "stopBy": "end"}}}
        forms.append({"kind": "import_from_statement", "all": [source, member]})
        forms.append(_python_attribute(f"{parent}.{name}"))
    return {"any": forms}


def _javascript_imports(leaf: Leaf) -> Body:
    source = {"kind": "string", "regex": f"^.{_regex([leaf['module']])}(/.*)?.$"}
    statement: Body = {
        "any": [{"kind": "import_statement"}, {"kind": "export_statement"}],
        "has": {"field": "source", **source},
    }
    if names := leaf.get("names"):
        specifier = {"has": {"field": "name", "regex": f"^{_regex([n for n in names if n != '*'])}$"}}
        parts: list[Body] = [{"kind": kind, **specifier} for kind in ("import_specifier", "export_specifier")]
        parts += [{"regex": r"^\*"}] * ("*" in names)
        parts += [{"kind": "identifier", "inside": {"kind": "import_clause"}}] * ("default" in names)
        return {"all": [statement, {"has": {"any": parts, "stopBy": "end"}}]}
    loader = {"has": {"field": "function", "regex": "^(require|import)$"}}
    argument = {"has": {"field": "arguments", "has": {**source, "nthChild": 1}}}
    return {"any": [statement, {"kind": "call_expression", "all": [loader, argument]}]}


def _import_rule(leaf: Leaf) -> Body:
    language, names = leaf["language"], _regex(banned_modules(leaf))
    if language == "python":
        return _python_imports(leaf)
    if language in FAMILIES:
        return _javascript_imports(leaf)
    if language == "go":
        return {"kind": "import_spec", "has": {"field": "path", "regex": f"^.{names}(/.*)?.$"}}
    if language == "java":
        return {"kind": "import_declaration", "regex": rf"^import\s+(static\s+)?{names}\s*[.;]"}
    if language == "ruby":
        return {"kind": "call", "regex": rf"^require[\s(]*['\"]{names}(/[^'\"]*)?['\"]"}
    kinds = [{"kind": "use_declaration"}, {"kind": "extern_crate_declaration"}]
    return {"any": kinds, "regex": rf"\b(use|crate)\s+(::)?{names}(::|\s|;)"}


def _message(rule: Rule, body: Body) -> Body:
    """ast-grep fills in `$NAME` in a message and has no escape, so such a lesson is passed in as a value."""
    if not structure.METAVARIABLE.search(rule.notice):
        return {"message": rule.notice, **body}
    lesson = {"source": "$MEMGATE_NODE", "replace": "(?s)^.*$", "by": rule.notice.replace("$", "$$")}
    captured = {"all": [body["rule"], {"pattern": "$MEMGATE_NODE"}]}
    return {
        "message": "$MEMGATE_LESSON",
        **body,
        "rule": captured,
        "transform": {"MEMGATE_LESSON": {"replace": lesson}},
    }


def translate(rule: Rule) -> list[tuple[Body, Body]]:
    """A rule document and its test, for each single check and grammar."""
    translated = []
    caught = set()
    for number, leaf in enumerate(
        linted_leaves(rule, ("import", "code"), tuple(set(LANGUAGES) - {"vue"})), 1
    ):
        body = ast_grep_body(leaf) if leaf["kind"] == "code" else {"rule": _import_rule(leaf)}
        scope = {
            "files": whole_path_globs(leaf.get("files", [])),
            "ignores": whole_path_globs(leaf.get("except", [])),
        }
        for grammar in FAMILIES.get(leaf["language"], (leaf["language"],)):
            if structure.fault(body, grammar):
                continue
            identifier = f"memgate.{rule.name}.{number}.{grammar}"
            test: Body = {"id": identifier, "valid": [], "invalid": []}
            for index, (sample, _) in enumerate(labelled(rule)):
                for code in (code for own, code in sample_code(leaf, sample) if own == grammar):
                    found = structure.finds(body, grammar, code)
                    caught |= {index} if found else set()
                    if found or index >= len(rule.violations):
                        test["invalid" if found else "valid"].append(code.rstrip("\n") + "\n")
            head = {"id": identifier, "language": grammar, "severity": severity(rule)}
            translated.append(
                ({**head, **_message(rule, body), **{k: v for k, v in scope.items() if v}}, test)
            )
    if not translated or caught != set(range(len(rule.violations))):
        raise Declined("it cannot follow aliases and nested imports, and would get a sample wrong")
    return translated


def files(rules: list[tuple[Rule, list[tuple[Body, Body]]]], folder: str) -> Files:
    written = {"ast-grep/rules/.gitkeep": "", "ast-grep/tests/.gitkeep": ""}
    for document, test in (pair for _, translated in rules for pair in translated):
        name = document["id"].removeprefix("memgate.")
        written[f"ast-grep/rules/{name}.yml"] = as_yaml(document)
        if test["valid"] or test["invalid"]:
            written[f"ast-grep/tests/{name}.yml"] = as_yaml(test)
    config = {
        "ruleDirs": ["ast-grep/rules"],
        "testConfigs": [{"testDir": "ast-grep/tests"}],
        "languageGlobs": {"html": ["*.vue"]},
    }
    return {
        **written,
        "sgconfig.yml": as_yaml(config, usage=f"From the repository's root: {command(folder)}"),
    }
