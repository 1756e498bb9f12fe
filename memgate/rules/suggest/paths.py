"""Drafts for protected paths and companion changes."""

import re
from collections.abc import Iterator

from memgate.rules.suggest.drafts import Draft
from memgate.rules.suggest.grammar import Ban, Reading
from memgate.rules.suggest.phrases import Act
from memgate.rules.suggest.places import as_glob, example_path
from memgate.rules.suggest.quoting import CODE, is_command, is_path
from memgate.rules.suggest.vocabulary import NAMED_FILES

_CHANGE = r"(?:chang|edit|modif|touch|updat|add)\w*"
_SOMETHING = r"[^,，]*?"
_FOLLOW_UP = r"(?:updat|add|regenerat|bump|commit|creat|generat|includ|edit|chang)\w*"
_COMPANIONS = (
    rf"\b(?:when(?:ever)?|if|after|any ?time|every time)\b(?P<when>{_SOMETHING}\b{_CHANGE}[^,]*),"
    rf"(?: \w+){{0,3}}? {_FOLLOW_UP}(?P<require>.+)",
    rf"\b{_FOLLOW_UP}(?P<require>.+?) (?:when(?:ever)?|after|for every|with every)(?P<when>.*\b{_CHANGE}.*)",
    rf"\b{_CHANGE}(?P<when>.+?) (?:requires?|needs?|must (?:come with|include"
    rf"|be accompanied by))(?P<require>.+)",
    rf"^{_CHANGE}(?P<when>[^,]+), (?:then |also )?{_FOLLOW_UP}(?P<require>.+)",
    r"(?:修改|改动?|新增|更新)(?P<when>.+?)[后时].*?(?:更新|同步|修改|添加|新增|生成|提交)(?P<require>.+)",
)
_GENERATED = (
    "**/generated/**",
    "**/__generated__/**",
    "**/*.generated.*",
    "**/*.gen.*",
    "**/*.pb.go",
    "**/*_pb2.py",
)
_COMPANION_FILES = {
    r"\bmodels?\b|模型": ("**/models.py", "**/models/**"),
    r"\bmigrations?\b|迁移文件": ("**/migrations/**",),
    **NAMED_FILES,
}


def from_ban(ban: Ban, *, in_code: bool) -> Iterator[Draft]:
    """`in_code` says that the lesson is about source code, where a dotted name is no file."""
    if ban.act not in (Act.EDIT, Act.ADD):
        return
    named = [f"*{code}" if _is_suffix(code) else code for code in ban.code if _is_file(code, ban, in_code)]
    globs = [as_glob(code) for code in named]
    for name in ban.names:
        if ban.act is Act.EDIT and re.fullmatch(r"[a-z]+(?:[-_][a-z]+)+", name) and name != "node_modules":
            globs.append(as_glob(name))
        globs += [
            glob for words, named in NAMED_FILES.items() if re.fullmatch(words, name, re.I) for glob in named
        ]
    if not globs and re.search(r"(?i)generated (?:files|code)|生成的(?:文件|代码)", ban.words):
        globs += _GENERATED
    if re.search(r"锁文件", ban.words):
        globs += next(named for words, named in NAMED_FILES.items() if "锁文件" in words)
    for glob in globs:
        near_miss = "docs/about-" + re.sub(r"\W+", "-", glob).strip("-").lower() + ".html"
        yield Draft(glob, {"kind": "path", "globs": [glob]}, [example_path(glob)], [near_miss])


def _is_suffix(code: str) -> bool:
    return bool(re.fullmatch(r"\.(?:(?:pb|gen|g|d|min|generated)\.\w+|snap|pem|key|pyc|po|lock)", code))


def _is_file(code: str, ban: Ban, in_code: bool) -> bool:
    if code.startswith(("/", "@")) or (
        ban.act is Act.ADD and in_code and re.fullmatch(r"\.(?!env)\w+", code)
    ):
        return False
    called_a_folder = re.search(r"(?i)\b(?:folder|directory|package)\b|目录|文件夹", ban.words)
    looks_like_one = called_a_folder or "-" in code or code in ("dist", "build", "vendor", "node_modules")
    return is_path(code) or bool(looks_like_one and ban.act is Act.EDIT and re.fullmatch(r"\w[\w-]*", code))


def companions(reading: Reading) -> Iterator[Draft]:
    for sentence in reading.sentences:
        for pattern in _COMPANIONS:
            match = re.search(pattern, sentence, re.IGNORECASE)
            if not match or re.search(r"(?i)\b(?:not|never|don't)\b|不要|禁止|无需|不用", sentence):
                continue
            when, require = _globs(match["when"], reading), _globs(match["require"], reading)
            if when and require:
                changed, companion = example_path(when[0]), example_path(require[0])
                check = {"kind": "companion", "when": when, "require": require}
                yield Draft(f"{when[0]} needs {require[0]}", check, [changed], [f"{changed}\n{companion}"])
                return


def _globs(text: str, reading: Reading) -> list[str]:
    named = [as_glob(code) for code in reading.quoted.code_in(text) if is_path(code) and not is_command(code)]
    prose = re.sub(CODE, "", text)
    return named or [
        glob for words, globs in _COMPANION_FILES.items() if re.search(words, prose, re.I) for glob in globs
    ]
