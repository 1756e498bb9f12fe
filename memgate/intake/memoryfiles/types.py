"""What a memory file is read into."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class FileLesson:
    text: str  # stands alone: the entry, with its heading or lead-in where it needs one
    line: int
    quote: str  # the entry's own words
    heading: str = ""  # "Testing > Fixtures"
    globs: tuple[str, ...] = ()
    kind: str = "lesson"
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class MemoryFile:
    format: str
    lessons: tuple[FileLesson, ...]
    loaded_by: tuple[str, ...] = ()  # clients that read this file on their own
    skipped: dict[str, int] = field(default_factory=dict)
