"""Walks a JSON document of any size, a value at a time, knowing the line of each.

Streaming parsers such as ijson report no line numbers, and refuse the lone surrogates that clipped tool
output leaves behind. So the structure is followed here and each value is left to `json`.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from memgate import limits
from memgate.errors import TooLarge
from memgate.text.jsonsize import holds_over

_DECODER = json.JSONDecoder(strict=False)
_CHUNK = 1 << 16
_NOT_SPACE = re.compile(r"\S")


def decode_at(text: str, start: int) -> tuple[Any, int]:
    """The value that opens at `start`, and where it ends."""
    if holds_over(limits.RECORD_VALUES, text, start):
        raise TooLarge(f"One JSON record may hold at most {limits.RECORD_VALUES:,} values. Split the file.")
    return _DECODER.raw_decode(text, start)


class Damaged(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Scanner:
    def __init__(self, file: TextIO) -> None:
        self.line = 1
        self._file = file
        self._buffer = ""
        self._at = 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end of the file."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._advance(len(self._buffer))
            if not self._fill():
                return ""
        self._advance(found.start())
        return found.group()

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = decode_at(self._buffer, self._at)
            except json.JSONDecodeError as error:
                if self._fill():
                    continue
                raise Damaged(self.line + self._buffer.count("\n", self._at, error.pos)) from None
            except (ValueError, RecursionError):
                raise Damaged(self.line) from None
            # A number at the edge of the buffer may go on in the next chunk.
            if len(self._buffer) - end > 2 or not self._fill():
                self._advance(end)
                return value

    def elements(self) -> Iterator[tuple[int, Any]]:
        """Each element of the array that starts here, with its line."""
        for _ in self._entries("[", "]"):
            yield self.line, self.value()

    def names(self) -> Iterator[str]:
        """Each member name of the object that starts here. The caller must consume each value."""
        for _ in self._entries("{", "}"):
            name = self.value()
            self._expect(":")
            yield str(name)

    def _entries(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self._expect(",")
        self._expect(closing)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise Damaged(self.line)
        self._advance(self._at + 1)

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        # Doubling keeps the time spent re-reading one long value linear.
        more = self._file.read(max(_CHUNK, len(self._buffer) - self._at))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)
