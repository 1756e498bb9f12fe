"""Ruff's banned-api table, for a second run beside the team's own. Rules with globs get a file each."""

import json
from fnmatch import fnmatchcase
from itertools import pairwise

from memgate.checks.exporters.base import (
    GENERATED,
    Declined,
    Files,
    labelled,
    linted_leaves,
    require_imports_in_samples,
    require_lint_stage,
    require_whole_samples,
    whole_path_globs,
)
from memgate.checks.portable.imports import banned_modules
from memgate.checks.portable.matcher import in_scope
from memgate.checks.schema import Rule

TOOL = "Ruff"
Bans = tuple[list[str], list[str], list[str]]  # names, and the globs of `files` and `except`


def command(folder: str) -> str:
    return f'(s=0; for c in {folder}/ruff*.toml; do ruff check --config "$c" || s=1; done; exit $s)'


def _reads_alike(glob: str) -> bool:
    """A single `*` is safe only where any depth is meant anyway."""
    return all("*" not in part or "**" in (before, part) for before, part in pairwise(["", *glob.split("/")]))


def translate(rule: Rule) -> Bans:
    leaves = linted_leaves(rule, ("import",), ("python",))
    names = [name for leaf in leaves for name in banned_modules(leaf)]
    if any("*" in name or name.startswith(".") for name in names):
        raise Declined("its bans take neither wildcards nor relative names")
    only, spared = (whole_path_globs(leaves[0].get(key, [])) for key in ("files", "except"))
    if any(leaf.get(key) != leaves[0].get(key) for leaf in leaves for key in ("files", "except")):
        raise Declined("its bans all share one set of globs")

    if not all(map(_reads_alike, only + spared)) or any("/" not in glob for glob in only):
        raise Declined("it reads these globs more widely: its `*` crosses folders")

    def listed(path: str, globs: list[str]) -> bool:
        return any(fnmatchcase(path, form) for glob in globs for form in (glob, glob.replace("**/", "")))

    for path in (sample.path for sample, _ in labelled(rule) if sample.path):
        if in_scope(leaves[0], path) != ((not only or listed(path, only)) and not listed(path, spared)):
            raise Declined("its `*` crosses folders, and would get a sample wrong")
    require_whole_samples(rule)
    require_imports_in_samples(rule)
    require_lint_stage(rule)
    return names, only, spared


def _config(bans: dict[str, str], only: list[str], spared: list[str], path: str, folder: str) -> str:
    # Ruff matches a pattern against a file's bare name too, unless it has a folder.
    ignored = [f"./{glob}" if "/" not in glob else glob for glob in spared]
    ignored += ["!{" + ",".join(only) + "}"] * bool(only)
    lines = [
        f"# {GENERATED}",
        f"# From the repository's root: ruff check --config {folder}/{path}",
        f"extend-exclude = [{_quoted(folder)}]",
        '\n[lint]\nselect = ["TID251"]',
        *["\n[lint.per-file-ignores]"] * bool(ignored),
        *(f'{_quoted(glob)} = ["TID251"]' for glob in dict.fromkeys(ignored)),
        "\n[lint.flake8-tidy-imports.banned-api]",
        *(f"{_quoted(name)}.msg = {_quoted(message)}" for name, message in bans.items()),
    ]
    return "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """JSON's escapes are valid in every version of TOML."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def files(rules: list[tuple[Rule, Bans]], folder: str) -> Files:
    written, everywhere = {}, dict[str, str]()
    for rule, (names, only, spared) in rules:
        if only or spared:
            path = f"ruff-{rule.name}.toml"
            written[path] = _config(dict.fromkeys(names, rule.notice), only, spared, path, folder)
        else:
            everywhere |= {name: f"{everywhere.get(name, '')} {rule.notice}".lstrip() for name in names}
    return {**written, "ruff.toml": _config(everywhere, [], [], "ruff.toml", folder)}
