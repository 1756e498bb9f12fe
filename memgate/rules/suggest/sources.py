"""Decides whether a ban on source code names an idiom, an import, a snippet or literal text."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memgate.rules.suggest import idioms, imports, snippets
from memgate.rules.suggest.drafts import Draft, family_of, node_check
from memgate.rules.suggest.grammar import Ban, Reading
from memgate.rules.suggest.phrases import Act
from memgate.rules.suggest.quoting import is_path
from memgate.rules.suggest.vocabulary import (
    BUILTINS,
    KEYWORDS,
    METHODS,
)

# Shorter text turns up by chance.
_SHORTEST_TEXT = 6
_IMPORT_STATEMENT = re.compile(
    r"from (?P<parent>[\w.]+) import (?P<name>\w+)|import .*?['\"](?P<quoted>[^'\"]+)['\"];?"
    r"|(?:import|use|require) ['\"]?(?P<plain>[\w.:/-]+)['\";]*"
)
_DIRECTIVE = re.compile(
    r"(?://|#|/\*)\s*[^\[!#].*|@ts-[\w-]+|eslint-disable\S*|noqa|nolint|type: ?ignore|TODO|FIXME"
)
_NEEDS_A_REASON = re.compile(
    r"(?i)(?:without|requires?|needs?|must|always).{0,40}(?:reason|expla|justif|description|code)"
    r"|(?:写明|说明|注明)原因"
)
_UTILITY = re.compile(r"(?:[hwz]|[mp][xytblr]?|bg|text|gap|space|(?:min|max)-[hw])-")
_IS_A_LIBRARY = re.compile(
    r"(?i)\b(?:librar(?:y|ies)|packages?|modules?|crates?|imports?|dependenc)|库|包|模块|导入|引[入用]"
)


def from_ban(ban: Ban, reading: Reading, language: str | None) -> Iterator[Draft]:
    named = [idiom.draft() for idiom in idioms.named_in(ban.words, language)]
    yield from named
    if ban.act is Act.RUN or (ban.act is Act.EDIT and not re.match(r"touch\w* \w+\.\w", ban.words)):
        return
    ban = replace(ban, code=[code for code in ban.code if not _is_file(code, ban)])
    if ban.members:
        yield from imports.of_members(ban.code[0], ban.members, language)
        return
    for name in map(str.lower, ban.names):
        if imports.library_language(name, language) or (ban.act is Act.IMPORT and _may_be_module(name)):
            yield from imports.of_module(name, imports.library_language(name, language) or language)
        elif name in BUILTINS | METHODS and language:
            yield from _from_code(name, ban, language)
        elif name != "any" and not (named and name == "type"):
            yield from (idiom.draft() for idiom in idioms.named_in(name, language))
    for code in ban.code:
        if re.match(r"\.\.(?:/|$)|\./", code) and re.search(
            r"(?i)import|relative|相对|导入|引[入用]", ban.words
        ):
            code = "relative import"
        if re.match(r"instantiat|construct|实例化", ban.words) and re.fullmatch(r"[A-Z]\w+", code):
            code = f"{code}()" if language == "python" else f"new {code}()"
        if constructs := [idiom.draft() for idiom in idioms.named_in(code, language)]:
            yield from constructs
        elif _is_style_class(code, ban, reading):
            yield _text(code)
        elif not named or ban.act is not Act.IMPORT:
            yield from _from_code(code, ban, language)


def _is_file(code: str, ban: Ban) -> bool:
    return ban.act is not Act.IMPORT and bool(
        re.search(r"\.(?:ya?ml|toml|md|lock|txt|[jt]sx?|py|rb|rs|vue)$|\w/$", code)
    )


def _may_be_module(name: str) -> bool:
    return not re.fullmatch(r".*s|it|them|star|\w+thing|code|\w+ly", name)


def _is_style_class(code: str, ban: Ban, reading: Reading) -> bool:
    """It looks like a package's name, so only its company tells."""
    prefix = code.partition("-")[0]
    styling = re.search(r"(?i)tailwind|\bcss\b|\bclass|类名", reading.quoted.prose) or _UTILITY.match(code)
    return prefix != code and ban.act is not Act.IMPORT and bool(styling) and code[0] != "@"


def unexplained_directives(reading: Reading, language: str | None) -> Iterator[Draft]:
    """A comment that switches a tool off, where the lesson wants it to give a reason."""
    for sentence in filter(_NEEDS_A_REASON.search, reading.sentences):
        for code in filter(_DIRECTIVE.fullmatch, reading.quoted.code_in(sentence)):
            text = code.lstrip("/#* ")
            marker = "#" if language in ("python", "ruby") else "//"
            # ESLint lists rules before its reason, which follows two dashes.
            rest = r"([^-]|-[^-])*$" if text.startswith("eslint") else r"\s*$"
            check = node_check(family_of(language) or "javascript", ["comment"], re.escape(text) + rest)
            yield Draft(text, check, [f"{marker} {text}"], [f"{marker} {text} -- the types are wrong"])


def _from_code(code: str, ban: Ban, language: str | None) -> Iterator[Draft]:
    if statement := _IMPORT_STATEMENT.fullmatch(code):
        member = f"{statement['parent']}.{statement['name']}"
        module = statement["quoted"] or statement["plain"] or member
        yield from imports.of_module(module, language or ("javascript" if statement["quoted"] else "python"))
    elif _DIRECTIVE.fullmatch(code) or re.fullmatch(r"v-[a-z]+|!important|[a-z]+://\S+", code):
        yield _text(code.lstrip("/#* ") if len(code) > 5 else code)
    elif qualified := re.fullmatch(r"[a-z][\w./-]*/(\w+\.[A-Z]\w+)(?:\(\))?", code):
        yield from snippets.of_snippet(qualified[1], "go")  # written with its package's path
    elif home := imports.library_language(code, language):
        yield from imports.of_module(code, home)
    elif language and _is_module(code, ban, family_of(language)):
        yield from imports.of_module(code, language)
    elif not is_path(code) or snippets.CALL.fullmatch(code):
        drafts = [draft for draft in snippets.of_snippet(code, language) if draft.holds()] if language else []
        if language and not drafts and re.fullmatch(r"[a-z][a-z0-9_]+", code) and code not in KEYWORDS:
            drafts += imports.of_module(code, language)  # a plain word may as well be a library
        yield from drafts
        if not drafts and len(code) >= _SHORTEST_TEXT and not code.isalpha():
            text = re.sub(r"(?<=\S{4})[\"']?(?:\.\.\.|…|\*|(?<=\()\)).*", "", code)
            if not re.search(r"\.\.\.|…", text):  # no file holds the gap
                yield _text(text)


def _text(text: str) -> Draft:
    return Draft(text, {"kind": "text", "text": text}, [text], [text[:-1]])


def _is_module(code: str, ban: Ban, family: str) -> bool:
    if not re.fullmatch(r"[\w@.~][\w@./:*-]*", code) or re.fullmatch(r"\.\w+", code):
        return False
    if ban.act is Act.IMPORT or (_IS_A_LIBRARY.search(ban.words) and code not in BUILTINS and code.islower()):
        return True
    return family in ("javascript", "go") and bool(
        re.fullmatch(r"[^A-Z]*(?:[/-]|^(?:node|bun):).*[\w*]", code)
    )
