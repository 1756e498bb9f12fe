"""Where a ban holds: the globs behind "in `src/`", "outside tests" and "在 `app/` 目录下"."""

import re
from dataclasses import dataclass, field

from memgate.rules.suggest.grammar import Ban
from memgate.rules.suggest.quoting import CODE, Quoted, is_path
from memgate.rules.suggest.vocabulary import TEST_FILES

_PLACES = rf"{CODE}(?:(?:\s|,|、|或|和|or|and)+{CODE})*"
_TESTS = r"(?:unit )?tests?\b(?! coverage)|specs\b"
_OUTSIDE = r"(?:outside(?: of)?|except(?: for| in| under)?|other than(?: in)?|(?:only|allowed|fine|ok) in)"
_EXCEPT = re.compile(
    rf"{_OUTSIDE} (?:the )?({_PLACES})|除了?\s*({_PLACES})|({_PLACES})\s*(?:目录)?[之以除]外", re.I
)
_WITHIN = re.compile(
    rf"\b(?:in|under|inside|within|out of) (?:the |any )?({_PLACES})|在\s*({_PLACES})"
    rf"|({_PLACES})\s*(?:目录|文件夹?)?[下中里内层]"
    rf"|^\W*?(?:code |files |the )?({_PLACES})(?: code| files| package)? (?:must|should|may|can|has|have)"
    rf"|^[\w ]+\(({_PLACES})\) (?:must|should|may|can|has|have)",
    re.I,
)
# "Use the helpers in `lib/`" says where the alternative lives, not where the ban holds.
_ALTERNATIVE = re.compile(
    rf"\b(?:use|prefer|call|go through) (?:the|our) (?:[\w-]+ ){{1,3}}(?:in|under) {CODE}"
    rf"|(?<![不别禁止要得])使?用\s*{CODE}\s*[中里下]的",
    re.I,
)
_ELSEWHERE = re.compile(r"\b(?:anywhere else|elsewhere)\b", re.I)
_NOT_IN_TESTS = re.compile(
    rf"{_OUTSIDE} (?:the )?(?:{_TESTS})|\b(?:production|non-test|library|application|runtime) (?:code|paths)"
    r"|生产代码|业务代码|非测试|测试(?:代码|文件)?[之以除]外",
    re.I,
)
_IN_TESTS = re.compile(
    rf"\b(?:in|inside) (?:the )?(?:{_TESTS})|^tests (?:must|should)|测试(?:代码|文件)?[中里]", re.I
)
_NAMED_PLACE = re.compile(
    r"\b(?:in|on|inside|outside(?: of)?) (?:the )?(?!(?:this|our|any|all|new|code|repo\w*|project|favou?r)\b)"
    r"[a-z][a-z -]+|在[^\s，,]{1,12}?[中里内]",
    re.I,
)


@dataclass
class Places:
    files: list[str] = field(default_factory=list)
    excepted: list[str] = field(default_factory=list)
    unresolved: str = ""  # a place that the lesson names in words alone


def places_of(ban: Ban, quoted: Quoted) -> Places:
    def globs(pattern: re.Pattern[str], text: str) -> list[str]:
        named = [code for match in pattern.finditer(text) for code in quoted.code_in(match[0])]
        return [as_glob(code) for code in named if code not in ban.code and _may_be_place(code, text)]

    excepted = globs(_EXCEPT, quoted.prose)
    if _ELSEWHERE.search(ban.sentence):
        return Places(excepted=[*excepted, *globs(_WITHIN, quoted.prose)])
    scope = _ALTERNATIVE.sub("", ban.sentence)
    files = [glob for glob in globs(_WITHIN, scope) if glob not in excepted]
    if _NOT_IN_TESTS.search(quoted.prose):
        excepted += TEST_FILES
    elif not files and _IN_TESTS.search(scope):
        files += TEST_FILES
    named = None if files or excepted else _NAMED_PLACE.search(scope)
    return Places(files, excepted, named[0].strip() if named else "")


def _may_be_place(code: str, text: str) -> bool:
    if code.startswith("@"):
        return False  # a package or an alias, which no file's path starts with
    called_one = re.search(rf"{CODE} ?(?:layers?|packages?|folders?|director|目录|层)", text)
    return is_path(code) or bool(
        re.fullmatch(r"[a-z][\w-]*" if called_one else r"__\w+__|src|lib|app|tests?", code)
    )


def as_glob(path: str) -> str:
    """A path as a lesson writes it, as a glob. People leave out the folders above a bare name."""
    path = re.sub(r"<[^>]*>|\{[^},]*\}", "*", path.removeprefix("./"))
    name = path.rpartition("/")[2]
    if path.endswith("/*"):
        path += "*"
    elif path.endswith("/") or not re.search(r"[.*]|^[A-Z]", name):
        path = path.rstrip("/") + "/**"
    anchored = "/" in path.removesuffix("/**")
    return path.lstrip("/") if anchored else f"**/{path}"


def example_path(glob: str, extension: str = "txt") -> str:
    """One path that the glob matches."""
    path = re.sub(r"\{([^,}]*),[^}]*\}", r"\1", glob).replace("**/", "")
    path = re.sub(r"\.\*$", f".{extension}", re.sub(r"\*\*$", f"example.{extension}", path))
    return re.sub(r"(?<=[A-Z])\*$", ".md", path).replace("*", "example")
