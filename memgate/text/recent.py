"""Remembering what a function made of texts of any length, in bounded memory."""

from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

CHARACTERS = 3_000_000
_ENTRY = 200  # what keeping a text costs beside its characters


class Recent(dict[str, Result]):
    """`recent[text]` is `work(text)`. When it is full it starts again, which costs less than ranking."""

    def __init__(self, work: Callable[[str], Result]) -> None:
        self._work = work
        self._size = 0

    def __missing__(self, text: str) -> Result:
        result = self._work(text)
        if len(text) < CHARACTERS:
            if self._size + len(text) > CHARACTERS:
                self.clear()
                self._size = 0
            self._size += len(text) + _ENTRY
            self[text] = result
        return result
