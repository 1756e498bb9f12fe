"""Keeps a run's ids, personal details and temporary paths out of what is written from it."""

import re
from collections import defaultdict
from collections.abc import Sequence

from skills.distil.attempts import Attempt, session_of
from skills.distil.moves import TEMPORARY, Form
from skills.distil.tracing import leaves

_PERSONAL_KEY = re.compile(
    r"(?:^|_)(?:(?:first|last|full|user|given|family|customer|display)_?name|email|phone|dob|birth\w*|"
    r"address\d?|street|zip|postcode|ssn|passport)$|^name$",
    re.I,
)
_ID_KEY = re.compile(r"(?:^|_)(?:ids?|number|code|ref|reference|token|key)$|[a-z]Ids?$")
_PATTERNS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\x1b\[[\d;]*[A-Za-z]", ""),
        (r"(?<![\w.+-])(?!git@)[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b", "<email>"),
        (rf"(?<![\w.]){TEMPORARY.pattern}(?:/(?:tmp[\w.]{{6,}}|[\w.-]*\d[\w.-]*)(?=/))*", "<temp_dir>"),
        (r"(?<=<temp_dir>/)(?:tmp[\w.]{6,}|[\w.-]*\d[\w.-]*)", "<name>"),
        (r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b", "<id>"),
        (r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,}\b", "<id>"),
        (r"\b\d{4}-\d\d-\d\d(?:T[\d:.]+Z?)?", "<date>"),
        (r"(?<![\w.])(?:\+\d{1,3}[ -]?)?\(?\d{3}\)?[ -]\d{3,4}[ -]\d{4}\b", "<phone>"),
        (r"(?<![\w.])(?:[A-Za-z]+[_-]){0,4}\d{6,}\b", "<id>"),
        (r"((?:[Mm]y name is|[Tt]his is|I am|I['’]m) )[A-Z][a-z]+(?: [A-Z][a-z]+)?", r"\1<name>"),
    ]
]
_HOME = re.compile(r"(?<![\w.])(?:/home/|/Users/|[A-Z]:[\\/]Users[\\/])[^/\\\s]+")
_REMOTE = re.compile(r"[/:]([\w.-]+/([\w.-]+?))(?:\.git)?/?$")
_TOKEN = re.compile(r"#?\w+(?:[-.]\w+)*")


def _repository_names(attempts: Sequence[Attempt]) -> set[str]:
    """What most sessions call the repository: its folder, and its name with and without its owner."""
    users: dict[str, set[str]] = defaultdict(set)
    for attempt in attempts:
        info = attempt.run.info
        names = [re.split(r"[\\/]", _HOME.sub("", info.cwd).rstrip("\\/"))[-1]]
        if address := _REMOTE.search(info.remote):
            names += address.groups()
        for name in filter(None, names):
            users[name].add(session_of(attempt))
    sessions = len(set(map(session_of, attempts)))
    return {name for name, found in users.items() if len(found) * 2 > max(sessions, 2)}


class Scrubber:
    def __init__(self, attempts: Sequence[Attempt]) -> None:
        self.repository_names = _repository_names(attempts)
        folders = {attempt.run.info.cwd.rstrip("/") for attempt in attempts}
        self._folders = sorted(filter(None, folders), key=len, reverse=True)
        self._values: dict[str, str] = {}
        for attempt in attempts:
            for move in attempt.moves:
                if move.form is Form.TOOL:
                    for key, value in (*leaves(dict(move.arguments)), *leaves(move.data)):
                        self._learn(key, str(value))
        self._phrases = sorted((v for v in self._values if not _TOKEN.fullmatch(v)), key=len, reverse=True)

    def _learn(self, key: str, value: str) -> None:
        if not 2 <= len(value) <= 80 or not re.fullmatch(r"\w{1,40}", key) or value in self.repository_names:
            return
        coded = len(value) > 3 and (value.isupper() or any(map(str.isdigit, value)))
        personal = _PERSONAL_KEY.search(key) and not (value.isalpha() and value.islower())
        if personal or (coded and _ID_KEY.search(key)):
            self._values.setdefault(value, f"<{key}>")

    def relative(self, text: str) -> str:
        """With paths as they would be on anybody's machine."""
        for folder in self._folders:
            text = re.sub(rf"{re.escape(folder)}(?:(/)|(?![\w.-]))", lambda m: "" if m[1] else ".", text)
        return _HOME.sub("~", text).replace("git -C . ", "git ")

    def __call__(self, text: str) -> str:
        text = self.relative(text)
        for phrase in self._phrases:
            text = text.replace(phrase, self._values[phrase])
        text = _TOKEN.sub(lambda match: self._values.get(match[0], match[0]), text)
        for pattern, replacement in _PATTERNS:
            text = pattern.sub(replacement, text)
        return text
