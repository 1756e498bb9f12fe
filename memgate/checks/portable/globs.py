"""Globs as in .gitignore, plus `{a,b}`. Only `*`, `**` and `?` are wild, so `[id].vue` is a file name."""

from __future__ import annotations


def wildcard(pattern: str, text: str, single: str = "?") -> bool:
    """Match `*` and the one-character wildcard, without a regular expression's worst case."""
    if "*" not in pattern and not (single and single in pattern):
        return pattern == text
    p = t = resume = 0
    star = -1
    while t < len(text):
        if p < len(pattern) and pattern[p] == "*":
            star, resume = p, t
            p += 1
        elif p < len(pattern) and pattern[p] in (single, text[t]):
            p += 1
            t += 1
        elif star >= 0:
            resume += 1
            p, t = star + 1, resume
        else:
            return False
    return not pattern[p:].strip("*")


def clean_path(path: str) -> str:
    parts: list[str] = []
    for part in path.replace("\\", "/").split("/"):
        if part == ".." and parts and parts[-1] != "..":
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def _without_braces(glob: str) -> list[str]:
    end = glob.find("}")
    start = glob.rfind("{", 0, max(end, 0))
    if start < 0:
        return [glob]
    choices = glob[start + 1 : end].split(",")
    return [each for choice in choices for each in _without_braces(glob[:start] + choice + glob[end + 1 :])]


def spell_out(glob: str) -> list[str]:
    """The same glob as patterns over the whole path, which every tool reads alike."""
    patterns = []
    for each in _without_braces(glob):
        body = clean_path(each)
        if "/" not in each.rstrip("/") and body != "**":
            body = "**/" + body
        if body.endswith("**") or not each.endswith("/"):
            patterns.append(body)
        if not body.endswith("**") and not body.endswith("/*") and "*." not in body.rpartition("/")[2]:
            patterns.append(body + "/**")
    return patterns


def _segments_match(pattern: list[str], parts: list[str]) -> bool:
    reached = {0}
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and wildcard(segment, parts[i])}
        if not reached:
            return False
    return len(parts) in reached


def path_matches(globs: list[str], path: str) -> bool:
    parts = clean_path(path).split("/")
    return any(_segments_match(each.split("/"), parts) for glob in globs for each in spell_out(glob))
