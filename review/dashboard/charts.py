"""The geometry of the dashboard's bar charts. Lengths are percentages, so the SVG fits any width."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    tone: str = ""  # good, warn, bad or quiet
    length: int = 0


@dataclass(frozen=True)
class Chart:
    title: str
    headline: str
    caption: str
    bars: list[Bar]


@dataclass(frozen=True)
class Column:
    label: str
    whole: int
    part: int
    whole_top: int
    part_top: int


def bar_chart(title: str, headline: str, caption: str, bars: Iterable[Bar]) -> Chart:
    bars = list(bars)
    longest = max((bar.value for bar in bars), default=0)
    scaled = [Bar(bar.label, bar.value, bar.tone, _length(bar.value, longest)) for bar in bars]
    return Chart(title, headline, caption, scaled if longest else [])


def columns(rows: Iterable[tuple[str, int, int]]) -> list[Column]:
    """Each row is a label, a whole and its part."""
    rows = list(rows)
    tallest = max((whole for _, whole, _ in rows), default=0)
    return [
        Column(label, whole, part, 100 - _length(whole, tallest), 100 - _length(part, tallest))
        for label, whole, part in rows
    ]


def share(part: int, whole: int) -> str:
    return f"{part / whole:.0%}" if whole else ""


def _length(value: int, longest: int) -> int:
    return max(round(100 * value / longest), 1) if value else 0
