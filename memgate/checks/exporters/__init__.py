"""Rules as the files of an export. The same rules always give the same bytes."""

import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from memgate.checks.exporters import astgrep, ci, clients, eslint, golangci, ruff, scripts, semgrep, weekly
from memgate.checks.exporters.base import GENERATED, UNSEEN, Declined
from memgate.checks.exporters.readme import Enforcement, readme
from memgate.checks.portable.files import DEFAULT_FOLDER, LOCAL_FOLDER, RULES_FILE
from memgate.checks.schema import Rule, leaves
from memgate.errors import Invalid
from memgate.text import zips

__all__ = ["MANIFEST", "Enforcement", "archive", "enforcement", "export"]

MANIFEST = "manifest.txt"
# Each has TOOL, command(folder), translate(rule), which may raise Declined, and files(translated, folder).
LINTERS: tuple[ModuleType, ...] = (astgrep, semgrep, ruff, eslint, golangci)


def _translations(rule: Rule) -> dict[str, Any]:
    """By tool: the rule in its terms, or the `Declined` that says why not."""
    found = {}
    for linter in LINTERS:
        try:
            found[linter.TOOL] = linter.translate(rule)
        except Declined as reason:
            found[linter.TOOL] = reason
    return found


def _table(rule: Rule, translations: dict[str, Any]) -> list[Enforcement]:
    data = scripts.rule_data(rule)
    hook = "refuses the call" if data["blocks"] else "adds the lesson"
    hook += "" if data["tokens_suffice"] else ", where memgate or ast-grep is on PATH"
    if all(leaf["kind"] == "prerequisite" and "before" not in leaf for leaf in leaves(rule.check)):
        hook = "sends the agent back, once"
    kinds = [leaf["kind"] for leaf in leaves(rule.check)]
    unseen = [UNSEEN[kind] for kind in kinds if kind in ("command", "reminder", "prerequisite")]
    why_not = unseen[0] if unseen else "" if rule.stage == "lint" else f"it only warns at `{rule.stage}`"
    return [
        Enforcement("hook", True, hook),
        *(Enforcement(tool, not why_not, why_not) for tool in ("memgate check", "pre-commit")),
        *(
            Enforcement(tool, False, str(each))
            if isinstance(each, Declined)
            else Enforcement(tool, not why_not, why_not)
            for tool, each in translations.items()
        ),
    ]


def enforcement(rule: Rule) -> list[Enforcement]:
    """Which tool enforces this rule, and why not where one does not."""
    return _table(rule, _translations(rule))


def export(rules: Iterable[Rule], folder: str = DEFAULT_FOLDER) -> dict[str, bytes]:
    """The files by their path inside `folder`, which is where the repository keeps them."""
    if not re.fullmatch(r"[\w.][\w.-]*(/[\w.-]+)*", folder) or {".", ".."} & set(folder.split("/")):
        raise Invalid(
            f"Commands will name the folder `{folder}`, so use only letters, digits, `.`, `_` and `-`."
        )
    ordered = sorted(rules, key=lambda rule: rule.name)
    translated = [(rule, _translations(rule)) for rule in ordered]
    commands = {linter.TOOL: linter.command(folder) for linter in LINTERS}
    files = {
        RULES_FILE: scripts.rules_file(ordered, folder),
        "hook.py": scripts.script("hook"),
        "check.py": scripts.script("check"),
        ".gitignore": f"/{LOCAL_FOLDER}/\n__pycache__/\n",
        "README.md": readme([(rule, _table(rule, each)) for rule, each in translated], commands, folder),
        **clients.files(folder),
        **weekly.files(folder),
        **ci.files(folder, needs_ast_grep=not all(map(scripts.tokens_suffice, ordered))),
    }
    for linter in LINTERS:
        taken = [(rule, each[linter.TOOL]) for rule, each in translated]
        files |= linter.files([pair for pair in taken if not isinstance(pair[1], Declined)], folder)
    files[MANIFEST] = f"# {GENERATED}\n" + "".join(f"{path}\n" for path in sorted(files))
    return {path: files[path].encode(errors="replace") for path in sorted(files)}


def archive(rules: Iterable[Rule], *, with_folder: bool = False) -> bytes:
    top = f"{DEFAULT_FOLDER}/" if with_folder else ""
    return zips.packed({top + path: content for path, content in export(rules).items()})
