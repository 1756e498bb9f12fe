"""Chooses among the drafts for a lesson, and joins them into one check."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

from memgate.checks.matching import hits
from memgate.checks.schema import LANGUAGES, SHORT_NAMES, Check, Sample, leaves, parse_check
from memgate.errors import Invalid
from memgate.rules.suggest import commands, idioms, imports, paths, snippets, sources
from memgate.rules.suggest.drafts import Attempt, Draft, Suggestion
from memgate.rules.suggest.grammar import Ban, Reading, read
from memgate.rules.suggest.phrases import Act
from memgate.rules.suggest.places import Places, as_glob, example_path, places_of
from memgate.rules.suggest.quoting import is_command, is_path
from memgate.rules.suggest.vocabulary import EVERYDAY_PROGRAMS, EXTENSIONS, LANGUAGE_SIGNS
from memgate.text.tokenise import STOP_WORDS

_MOST_DRAFTS = 20
_ELSEWHERE = re.compile(r"[/@]|[\w.-]+\.(?:com|org|io|dev|net)/")
_SHELLS = ("shell", "bash", "sh", "zsh")
_SUFFIXES = {suffix: language for language, suffix in EXTENSIONS.items()} | SHORT_NAMES


def suggest(
    lesson: str,
    language: str | None = None,
    *,
    attempts: Sequence[Attempt] = (),
    files: Sequence[str] = (),
) -> Suggestion:
    """`files` are globs to which the lesson is already limited."""
    reading = read(lesson)
    stated = (language or "").strip().lower()
    language = _language(stated, lesson, files)
    placed = _from_bans(reading, language, shell=stated in _SHELLS, files=files)
    from_steps = _proven(filter(None, (commands.from_attempt(attempt, lesson) for attempt in attempts)))
    if placed:
        suggestion = _joined(placed, language, "Drafted from the wording.")
        _add_attempts(suggestion, attempts)
        return suggestion
    if from_steps:
        reason = "Drafted from the command that failed and the one that replaced it."
        return _joined([(draft, Places()) for draft in from_steps], language, reason)
    unnamed = [
        idiom.draft()
        for request in [*reading.requests, lesson]
        for idiom in idioms.ruled_out_by(request, language)
    ]
    if implied := _proven(
        [
            *unnamed,
            *commands.from_rivals(reading),
            *commands.from_required(reading),
            *sources.unexplained_directives(reading, language),
        ]
    ) or _proven(paths.companions(reading)):
        return _joined([(draft, Places()) for draft in implied], language, "Drafted from the wording.")
    return _not_mechanical(lesson, reading, files)


def _language(stated: str, lesson: str, files: Sequence[str]) -> str | None:
    stated = SHORT_NAMES.get(stated, stated)
    if re.search(r"(?i)template|模板", lesson) and (stated == "vue" or re.search(r"(?i)vue", lesson)):
        return "vue"
    if stated in LANGUAGES:
        return stated
    if re.search(r"(?i)template|模板", lesson) and re.search(r"(?i)optional chain|\?\.|可选链", lesson):
        return "vue"
    of_files = (_SUFFIXES.get(glob.rpartition(".")[2]) for glob in files)
    signs = (name for name, sign in LANGUAGE_SIGNS if re.search(sign, lesson, re.ASCII))
    return next(filter(None, of_files), None) or next(signs, None)


def _from_bans(
    reading: Reading, language: str | None, *, shell: bool, files: Sequence[str]
) -> list[tuple[Draft, Places]]:
    """Drafts of one family, that of the first ban, since the families climb different stages."""
    families: dict[str, list[tuple[Draft, Places]]] = {}
    for ban in reading.bans:
        places = places_of(ban, reading.quoted)
        if drafts := _proven(paths.from_ban(ban, in_code=language is not None)):
            family, places = "paths", Places(excepted=places.excepted, unresolved=places.unresolved)
        elif not shell and (drafts := _proven(_source_drafts(ban, reading, language))):
            family = "sources"
            places.files = places.files or list(files)
        else:
            drafts = _proven(commands.from_ban(ban, reading, shell=shell))
            family, places = "commands", Places(unresolved=places.unresolved or ", ".join(places.files))
        if drafts:
            families.setdefault(family, []).extend((draft, places) for draft in drafts)
    asked_for = families.get("commands") if shell else None
    return (asked_for or next(iter(families.values()), []))[:_MOST_DRAFTS]


def _source_drafts(ban: Ban, reading: Reading, language: str | None) -> list[Draft]:
    if ban.act is not Act.IMPORT and any(is_command(code) or code.startswith("-") for code in ban.code):
        return []
    drafts = list(sources.from_ban(ban, reading, language))
    if language == "vue" and not drafts:
        drafts = list(sources.from_ban(ban, reading, "javascript"))
    wanted = [code for code in reading.preferred if code not in ban.code]
    narrowed = (imports.sparing(snippets.as_part_of_names(draft, wanted), wanted) for draft in drafts)
    return [draft for draft in narrowed if draft and not draft.hits_any(wanted)]


def _proven(drafts: Iterable[Draft]) -> list[Draft]:
    distinct = {repr(draft.check): draft for draft in drafts}
    return [draft for draft in list(distinct.values())[:_MOST_DRAFTS] if draft.holds()]


def _joined(placed: list[tuple[Draft, Places]], language: str | None, reason: str) -> Suggestion:
    parts: list[dict[str, Any]] = []
    violations, allowed = [], []
    for draft, places in placed:
        part = parse_check({**draft.check, "files": places.files, "except": places.excepted})
        parts += [leaf for leaf in leaves(part) if leaf not in parts]
        extension = EXTENSIONS.get(leaves(part)[0].get("language", language or ""), "txt")
        path = example_path(places.files[0], extension) if places.files else None
        violations += [Sample(text, path) for text in draft.violations]
        allowed += [Sample(text, path) for text in draft.allowed]
        if places.excepted and draft.check["kind"] != "path":
            allowed.append(Sample(draft.violations[0], example_path(places.excepted[0], extension)))
    if all(part["kind"] == "path" for part in parts):
        parts = [{**parts[0], "globs": [glob for part in parts for glob in part["globs"]]}]
    check = parse_check(parts[0] if len(parts) == 1 else {"kind": "any_of", "checks": parts})
    violations = [sample for sample in dict.fromkeys(violations) if hits(check, sample)]
    allowed = [sample for sample in dict.fromkeys(allowed) if not hits(check, sample)]
    if not violations or not allowed:
        return Suggestion(reason="The lesson's bans and exceptions do not fit one check. Write it by hand.")
    if unresolved := next((places.unresolved for _, places in placed if places.unresolved), ""):
        reason += f" The lesson may hold only in one place (“{unresolved}”): if so, give it as `files`."
    prefix = {"path": "protect", "companion": "change"}.get(check.kind, "no")
    return Suggestion(check, violations, allowed, reason, _name(prefix, placed[0][0].subject))


def _add_attempts(suggestion: Suggestion, attempts: Sequence[Attempt]) -> None:
    """What really happened makes the best samples."""
    for attempt in attempts:
        failed, fixed = Sample(attempt.failed), Sample(attempt.fixed)
        if suggestion.check and hits(suggestion.check, failed) and not hits(suggestion.check, fixed):
            suggestion.violations = list(dict.fromkeys([failed, *suggestion.violations]))
            suggestion.allowed = list(dict.fromkeys([fixed, *suggestion.allowed]))


def _not_mechanical(lesson: str, reading: Reading, files: Sequence[str]) -> Suggestion:
    reason = "This lesson names no command, import, code or path that a program could refuse."
    reminder = _reminder(reading, files)
    if reminder:
        reason += " A reminder can show it when the agent reaches the paths or commands that it mentions."
    return Suggestion(reason=reason, name=_name("remember", lesson), reminder=reminder)


def _reminder(reading: Reading, files: Sequence[str]) -> Check | None:
    heads = [commands.head_of(code) for code in reading.quoted.pieces if is_command(code)]
    argvs = dict.fromkeys(head for head in heads if head and " ".join(head) not in EVERYDAY_PROGRAMS)
    mentioned = [code for code in reading.quoted.pieces if is_path(code) and not is_command(code)]
    globs = dict.fromkeys([*files, *(as_glob(code) for code in mentioned if not _ELSEWHERE.match(code))])
    try:
        return parse_check({"kind": "reminder", "paths": list(globs), "commands": [*map(list, argvs)]})
    except Invalid:
        return None


def _name(prefix: str, subject: str) -> str:
    words = re.findall(r"[a-z0-9]+", subject.lower().replace("n't", ""))
    words = [word for word in words if prefix != "remember" or word not in STOP_WORDS][:5]
    slug = "-".join(words) or hashlib.sha256(subject.encode(errors="replace")).hexdigest()[:6]
    return f"{prefix}-{slug}"[:56].rstrip("-")
