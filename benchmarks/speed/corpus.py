"""Generated lessons and tasks. The same number always gives the same text.

A text belongs to one of many areas, as in a large codebase. Each area favours its own words, tools and
folder, and all choices follow Zipf's law, so a few words are everywhere and most are rare.
"""

import json
import random
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, count, islice
from pathlib import Path

from memgate import home
from memgate.text.embed import DEFAULT_MODEL

AREAS = 600
CHINESE_SHARE = 0.08
TAGS = tuple(f"team-{letter}" for letter in "abcdefghij")

ADVICE = (
    "Always {verb} the {thing} before you {verb} the {thing}",
    "Never {verb} {code} from the {thing}",
    "{verb} the {thing} with {tool}, not with {tool}",
    "The {thing} in {path} must {verb} every {thing}",
    "Do not {verb} a {thing} while {tool} {verbs} the {noun}",
    "{code} {verbs} the {thing} only once for each {noun}",
    "When the {thing} is {adjective}, {verb} it through {code}",
    "{tool} {verbs} {nouns} after {number} seconds",
    "Prefer {adjective} {nouns} to {nouns} in the {thing}",
    "To {verb} a {thing}, first {verb} {path}",
    "Error {error} from {tool} means that the {thing} is {adjective}",
    "Each {thing} needs its own {noun} and a {thing}",
    "{nouns} for the {thing} live in {path}",
    "We {verb} {nouns} by {noun}, at most {number} at a time",
    "A {thing} cannot {verb} {nouns} without {code}",
    "After changing the {thing}, {verb} the {nouns} and {verb} {tool}",
    "The {noun} team owns the {thing}, so ask before you {verb} it",
    "Keep {code} {adjective} in any {thing}",
    "{tool} {version} no longer {verbs} the {thing}",
    "Only the {thing} may {verb} {adjective} {nouns}",
)
REASONS = (
    ", because the {thing} {verbs} {nouns} in the background",
    "; otherwise {tool} {verbs} the wrong {noun}",
    ", or the {thing} fails with {error}",
    ", since {code} expects a {thing}",
    " unless the {noun} is {adjective}",
    ", as {adjective} {nouns} break the {thing}",
    " so that {nouns} stay {adjective}",
    " (see {path})",
    ", which also {verbs} the {thing}",
)
TASKS = (
    "Fix the {thing} that {verbs} {adjective} {nouns}",
    "Why does {tool} {verb} the {thing} twice?",
    "Add a {thing} to {path}",
    "{verb} the {thing} and {verb} its {nouns}",
    "I get {error} when I {verb} the {thing} with {tool}",
    "How do we {verb} {nouns} for a {thing}?",
    "Refactor {code} so that it {verbs} the {thing}",
    "Write a test for the {thing}; it should {verb} every {thing} and leave the {noun} {adjective}",
    "The {thing} is {adjective} since the {tool} upgrade. Find out why and {verb} the {nouns}",
)
CHINESE_ADVICE = (
    "{动}{名}之前必须先{动}{名}",
    "不要在{名}里直接{动}{名}的{名}",
    "{名}的{名}统一用 {tool} {动}",
    "{code} 每次只能{动} {number} 个{名}",
    "{名}和{名}都放在 {path}",
    "出现 {error} 说明{名}还没有{动}{名}",
)
CHINESE_REASONS = (
    "，否则{名}会重复{动}",
    "，因为{名}依赖{名}",
    "，之后再{动}{名}",
    "，{名}由 {code} 负责{动}",
)
CHINESE_TASKS = ("帮我{动}{名}的{名}", "为什么{动}{名}时{名}会报错", "用 {tool} {动}{名}并{动}{名}")


class Zipf:
    def __init__(self, words: Sequence[str], exponent: float = 1) -> None:
        self.words = words
        self._weights = list(accumulate((rank + 2) ** -exponent for rank in range(len(words))))

    def draw(self, chance: random.Random) -> str:
        return chance.choices(self.words, cum_weights=self._weights)[0]

    def favourites(self, chance: random.Random, size: int) -> "Zipf":
        return Zipf([self.draw(chance) for _ in range(size)])


@cache
def _vocabulary() -> dict[str, Zipf]:
    listed = tomllib.loads((Path(__file__).parents[1] / "data" / "speed-words.toml").read_text("utf-8"))
    words = {name: Zipf(text.split(), 0.8) for name, text in listed.items()}
    tokenizer = home.cache() / "models" / DEFAULT_MODEL.replace("/", "--") / "tokenizer.json"
    known = json.loads(tokenizer.read_bytes())["model"]["vocab"]
    tail = [
        word for word in sorted(known, key=known.get) if re.fullmatch("[a-z]{4,}(?<!ed|ly|ng)(?<!s)", word)
    ]
    return words | {"rare": Zipf(tail[300:], 0.5), "areas": Zipf([str(area) for area in range(AREAS)], 0.6)}


@cache
def _area(name: str) -> dict[str, Zipf]:
    chance, words = random.Random(f"area {name}"), _vocabulary()
    sizes = {"nouns": 14, "rare": 40, "verbs": 16, "tools": 4, "chinese_nouns": 10}
    return {kind: words[kind].favourites(chance, size) for kind, size in sizes.items()}


class _Writer:
    """Fills a sentence's blanks, mostly from one area's words."""

    def __init__(self, seed: str) -> None:
        self.chance = random.Random(seed)
        self.area = _vocabulary()["areas"].draw(self.chance)
        self.in_chinese = self.chance.random() < CHINESE_SHARE

    def fill(self, patterns: Sequence[str]) -> str:
        return re.sub(r"{(\w+)}", lambda blank: self._blank(blank[1]), self.chance.choice(patterns))

    def sentence(self) -> str:
        advice, reasons = (CHINESE_ADVICE, CHINESE_REASONS) if self.in_chinese else (ADVICE, REASONS)
        text = self.fill(advice) + (self.fill(reasons) if self.chance.random() < 0.7 else "")
        return text + "。" if self.in_chinese else f"{text[0].upper()}{text[1:]}."

    def _word(self, kind: str) -> str:
        own = _area(self.area)
        return (own if kind in own and self.chance.random() < 0.8 else _vocabulary())[kind].draw(self.chance)

    def _noun(self) -> str:
        return self._word("rare" if self.chance.random() < 0.35 else "nouns")

    def _blank(self, name: str) -> str:
        chance, word, noun = self.chance, self._word, self._noun
        match name:
            case "noun":
                return noun()
            case "nouns":
                return _with_s(noun())
            case "thing":
                return " ".join([*chance.choice([[], [noun()], [noun()], [word("adjectives")]]), noun()])
            case "verbs":
                return _with_s(word("verbs"))
            case "code":
                verb, first, second = word("verbs"), noun(), noun()
                styles = (f"{verb}_{first}", f"{verb}{first.title()}", f"{first}_{second}".upper())
                return f"`{chance.choice([*styles, f'{first.title()}{second.title()}.{verb}'])}`"
            case "path":
                top, folder = (
                    chance.choice(["src", "lib", "apps", "tests"]),
                    _area(self.area)["rare"].words[0],
                )
                return f"{top}/{folder}/{noun()}.{chance.choice(['py', 'ts', 'go', 'yaml', 'sql'])}"
            case "number":
                return str(chance.choice([2, 3, 5, 10, 30, 60, 100, 500, chance.randrange(2, 5000)]))
            case "version":
                return f"{chance.randrange(1, 20)}.{chance.randrange(30)}"
            case "error":
                return chance.choice([f"E{chance.randrange(100, 3000)}", f"{noun().title()}Error"])
            case _:
                return word({"名": "chinese_nouns", "动": "chinese_verbs"}.get(name, f"{name}s"))


def _with_s(word: str) -> str:
    return re.sub("(?<=[^aeiou])y$", "ie", word) + ("es" if word.endswith(("s", "x", "sh", "ch")) else "s")


@dataclass(frozen=True)
class Lesson:
    text: str
    tag: str  # a tenth of the lessons have each, whatever their area, which is the hard case for a filter


def lessons(series: str = "stored") -> Iterator[Lesson]:
    """Endless, and with no text twice."""
    seen = set()
    for number in count():
        writer = _Writer(f"{series} {number}")
        text = " ".join(writer.sentence() for _ in range(writer.chance.choice([1, 1, 1, 2])))
        if (key := frozenset(re.findall(r"\w+", text.casefold()))) not in seen:
            seen.add(key)
            yield Lesson(text, writer.chance.choice(TAGS))


def tasks(series: str = "task") -> Iterator[str]:
    """Endless, and with no task twice."""
    seen = set()
    for number in count():
        writer = _Writer(f"{series} {number}")
        if (task := writer.fill(CHINESE_TASKS if writer.in_chinese else TASKS)) not in seen:
            seen.add(task)
            yield task


def first_lessons(size: int, series: str = "stored") -> list[Lesson]:
    return list(islice(lessons(series), size))
