"""Drafts for a banned call, member, type or other piece of code."""

import re
import sys
from collections.abc import Iterator

from memgate.rules.suggest import imports
from memgate.rules.suggest.drafts import Draft, family_of, node_check
from memgate.rules.suggest.vocabulary import BUILTINS, LIBRARIES, METHODS, PYTHON_HOMES

_STATEMENT = {
    "javascript": "{};",
    "go": "func run() {{ {} }}",
    "rust": "fn run() {{ {}; }}",
    "java": "class Job {{ void run() {{ {}; }} }}",
    "vue": "<template><p>{{{{ {} }}}}</p></template>",
}
_MEMBER_NODES = {
    "python": ["attribute"],
    "javascript": ["member_expression", "nested_type_identifier"],
    "go": ["selector_expression", "qualified_type"],
    "rust": ["scoped_identifier", "scoped_type_identifier"],
    "java": ["field_access", "method_invocation"],
    "ruby": ["call", "scope_resolution"],
}
_NAME_NODES = {"python": ["identifier"], "ruby": ["constant", "identifier"]}
CALL = re.compile(
    r"(?P<new>new )?(?P<name>\.?[A-Za-z_$][\w$*]*(?:(?:\.|::)[\w$*]+)*)(?P<macro>!)?(?P<call>\(.*\))?"
)


def of_snippet(code: str, language: str) -> Iterator[Draft]:
    family = family_of(language)
    if attribute := re.fullmatch(r"#!?\[(\w+)(?:\((.*)\))?\]", code):
        name, inner = attribute[1], re.sub(r"\.\.\.?|…", "", attribute[2] or "")
        regex = rf"^{name}\b" + (rf"(?s).*\b{re.escape(inner)}\b" if inner else "")
        item = f"#[{name}({inner or 'unused'})]\nfn run() {{}}"
        yield Draft(code, node_check("rust", ["attribute"], regex), [item], [f"fn {name}_all() {{}}"])
    elif re.fullmatch(r"@[\w.]+(?:\(.*\))?", code):
        name = code.partition("(")[0]
        kinds = ["annotation", "marker_annotation"] if family == "java" else ["decorator"]
        target = "def run(): ..." if family == "python" else "class Job {}"
        check = node_check(family, kinds, rf"^{re.escape(name)}\b")
        yield Draft(name, check, [f"{name}\n{target}"], [target])
    elif element := re.fullmatch(r"<([\w.-]+)(?: [^<>]*)?/?>", code):
        tags = ["jsx_opening_element", "jsx_self_closing_element"]
        check = node_check("javascript", tags, rf"^<{re.escape(element[1])}[\s/>]")
        if family == "javascript":
            yield Draft(element[1], check, [f"<{element[1]} />;"], [f"<My{element[1]} />;"])
    elif generic := re.fullmatch(r"([A-Z][\w.]+)[\[<][\w, .]*[\]>]", code):
        yield from of_snippet(generic[1], language)
    elif call := CALL.fullmatch(code):
        yield from _name(call, family)
    elif prop := re.fullmatch(r"""([\w-]+)=["'{](?:\.\.\.|…)["'}]""", code):
        check = node_check("javascript", ["jsx_attribute"], f"^{prop[1]}=")
        yield Draft(prop[1], check, [f'<Item {prop[1]}="a" />;'], ["<Item />;"])
    elif re.fullmatch(r"\w+=\w+", code) and family == "python":
        check = node_check(family, ["keyword_argument"], "^" + code.replace("=", r"\s*=\s*") + "$")
        yield Draft(code, check, [f"run({code})"], ["run()"])
    elif re.match(r"[^\[].*\w|\w", code) and re.search(r"[(=]", code):
        pattern = re.sub(r"\.\.\.|…", "$$$", code)
        yield _pattern(code, family, pattern, re.sub(r"\.\.\.|…", "value", code))


def _name(call: re.Match[str], family: str) -> Iterator[Draft]:
    """A function, method, macro, member or type."""
    name, written = call["name"], call["call"] or ""
    arguments, example = _arguments(written)
    if call["new"] and written == "()" and name == "Date":
        arguments = example = "()"
    method = re.sub(r"^(?:[a-z]|obj|err|el|foo)?\.", "", name)
    if call["macro"]:
        yield Draft(
            f"{name}!",
            node_check("rust", ["macro_invocation"], rf"^(\w+::)*{re.escape(name)}!"),
            [_statement("rust", f"{name}!()")],
            [_statement("rust", f"my_{name}!()")],
        )
    elif call["new"]:
        yield _pattern(name, family, f"new {name}{arguments}", f"new {name}{example}")
    elif (method != name or name in METHODS) and "." not in method:
        called = family in ("rust", "java", "go") or (written and family != "ruby")
        yield _pattern(method, family, f"$A.{method}{arguments * bool(called)}", f"item.{method}{example}")
        if family == "ruby":
            yield _pattern(method, family, f"$A.{method}($$$)", f"item.{method}(value)")
    elif "$TEXT" in arguments:
        for callee, used in ((name, name), (f"$ITEM.{name}", f"item.{name}"))[: 1 if "." in name else 2]:
            draft = _pattern(name, family, callee + arguments, used + example)
            draft.check["where"] = {"TEXT": "^[\"'`]"}
            yield draft
    elif arguments != "($$$)" or name.startswith("console.") or (family == "vue" and written):
        yield _pattern(name, family, name + arguments, name + example)
    elif re.search(r"\.|::", name):
        yield from _member(name, family)
    elif family == "ruby" and name.islower():
        if not written and name not in BUILTINS:
            yield from imports.of_module(name, family)
        check = node_check(family, ["call"], rf"^{re.escape(name)}\b[^.]")
        yield Draft(name, check, [f"{name} value"], [f"my_{name} value"])
    elif written or name in BUILTINS:
        yield _pattern(name, family, name + arguments, name + example)
        if re.search(r"[a-z][A-Z_]", name):
            yield _pattern(name, family, f"$A.{name}{arguments}", f"item.{name}{example}")
    elif not name.islower() or "_" in name:
        kinds = _NAME_NODES.get(family, ["identifier", "type_identifier"])
        check = node_check(family, kinds, f"^{_wild(name)}$")
        if family == "javascript":
            check["language"] = "typescript"
            check["rule"]["any"].append({"kind": "property_identifier"})
        use = name.replace("*", "example")
        yield Draft(name, check, [_statement(family, f"keep({use})")], [_statement(family, f"keep(my{use})")])


def _arguments(written: str) -> tuple[str, str]:
    """A call's arguments as a pattern, and as an example. A placeholder string stands for any string."""
    example = re.sub(r"\.\.\.|…", "value", written)
    if not re.search(r"""\w\(|["'=]|\b(?:true|false|nil|null|None|True|False)\b""", written):
        return "($$$)", "(value)"
    if "=" in written:
        return re.sub(r"\.\.\.|…", "$$$", written), example
    pattern = re.sub(r"""(["'])(?:\.\.\.|…|foo|xxx+)\1""", "$TEXT", written, count=1)
    pattern = re.sub(r"(?<=[(,]) ?(?!true|false|nil|null)[a-z]\w*(?=[,)])", "$_", pattern)
    return re.sub(r"\.\.\.|…", "$$$", pattern), example


def _member(name: str, family: str) -> Iterator[Draft]:
    if family not in _MEMBER_NODES:
        return
    example = name.replace("*", "Example")
    ending = r"(\(|$)" if family == "java" else r"($|[ (])" if family == "ruby" else "$"
    check = node_check(family, _MEMBER_NODES[family], rf"^(\w+(\.|::))*{_wild(name)}{ending}")
    if family == "javascript":
        check["language"] = "typescript"
    violation, near_miss = (_statement(family, f"{each}()") for each in (example, f"my_{example}"))
    head, module = name.partition(".")[0], PYTHON_HOMES.get(name, name)
    if (
        family == "python"
        and "*" not in name
        and head in {"date", *sys.stdlib_module_names, *LIBRARIES[family]}
    ):
        # An import check follows aliases, and Ruff can run it.
        start = (
            f"import {head}" if module == name else f"from {module.removesuffix(f'.{name}')} import {head}"
        )
        check, violation = {"kind": "import", "language": family, "module": module}, f"{start}\n{violation}"
    yield Draft(name, check, [violation], [near_miss])
    if family in ("rust", "java") and name.startswith(("std::", "java.", "javax.", "org.", "com.")):
        yield from imports.of_module(name, family)


def _wild(name: str) -> str:
    return re.escape(name).replace(r"\*", r"\w*")


def _pattern(subject: str, family: str, pattern: str, example: str) -> Draft:
    check = {"kind": "code", "language": family, "pattern": pattern}
    mention = 'note("' + re.sub(r"""["'\\]""", "", example) + '")'
    return Draft(subject, check, [_statement(family, example)], [_statement(family, mention)])


def _statement(family: str, code: str) -> str:
    return _STATEMENT.get(family, "{}").format(code)


def as_part_of_names(draft: Draft, preferred: list[str]) -> Draft:
    """ "`URL`, not `Url`" is about spelling, so it holds inside longer names too."""
    word = draft.subject
    if not word.istitle() or word.upper() not in preferred or "rule" not in draft.check:
        return draft
    check = {**draft.check, "rule": {**draft.check["rule"], "regex": f"{word}([A-Z0-9_]|s?$)"}}
    named = draft.violations[0]
    return Draft(
        word, check, [named.replace(word, f"page{word}")], [named.replace(word, f"page{word.upper()}")]
    )
