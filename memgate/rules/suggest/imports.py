"""Drafts for banned imports."""

import re
from collections.abc import Iterator

from memgate.rules.suggest.drafts import Draft, family_of, node_check
from memgate.rules.suggest.vocabulary import LIBRARIES, MODULE_PATHS

_IMPORT = {
    "python": "import {}",
    "javascript": 'import value from "{}";',
    "go": 'import "{}"',
    "rust": "use {};",
    "java": "import {};",
    "ruby": 'require "{}"',
}


def sparing(draft: Draft, preferred: list[str]) -> Draft | None:
    """A ban on a module must leave the part of it that the lesson asks for."""
    if not any(code.startswith((f"{draft.subject}/", f"{draft.subject}.")) for code in preferred):
        return draft
    if (draft.check["kind"], draft.check.get("language")) != ("import", "javascript"):
        return None
    rule = {
        "kind": "import_statement",
        "has": {"field": "source", "regex": f"^.{re.escape(draft.subject)}.$"},
    }
    return Draft(
        draft.subject,
        {"kind": "code", "language": "javascript", "rule": rule},
        draft.violations,
        draft.allowed,
    )


def of_members(module: str, names: list[str], language: str | None) -> Iterator[Draft]:
    family = family_of(library_language(module, language) or language) or "javascript"
    line = "from {1} import {0}" if family == "python" else 'import {{ {0} }} from "{1}";'
    check = {"kind": "import", "language": family, "module": module, "names": names}
    yield Draft(
        f"{module} {names[0]}", check, [line.format(names[0], module)], [line.format("other", module)]
    )


def library_language(name: str, language: str | None) -> str | None:
    homes = [home for home, libraries in LIBRARIES.items() if name in libraries]
    return next((home for home in homes if language in (None, "vue") or home == family_of(language)), None)


def of_module(module: str, language: str | None) -> Iterator[Draft]:
    family = "javascript" if language == "vue" else family_of(language)
    if not family:
        return
    if family == "go":
        module = MODULE_PATHS.get(module, module)
    module = re.sub(r"(?:[/.]|::)\**$", "", module)
    if family == "python":
        module = module.replace("/", ".")
    elif family == "javascript" and module in ("fs", "child_process"):
        yield from of_module(f"node:{module}", family)
    elif family == "ruby":
        gem = node_check(family, ["call"], rf"^gem[ (]+.{re.escape(module)}['\"]")
        yield Draft(module, gem, [f'gem "{module}"'], [f'gem "my_{module}"'])
    example = module.replace("*", "example")
    check = {"kind": "import", "language": family, "module": module}
    yield Draft(module, check, [_IMPORT[family].format(example)], [_IMPORT[family].format(f"my_{example}")])
