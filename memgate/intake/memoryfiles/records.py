"""Lists of observations: CSV, JSON and JSON Lines, a mem0 export among them."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from memgate import limits
from memgate.errors import Invalid, TooLarge
from memgate.intake.memoryfiles.frontmatter import split_globs
from memgate.intake.memoryfiles.kinds import kind_of
from memgate.intake.memoryfiles.types import FileLesson, MemoryFile
from memgate.text.jsonsize import holds_over

_TEXT_FIELDS = (
    *("text", "memory", "lesson", "observation", "content", "fact", "rule", "note", "data"),
    *("内容", "记忆", "经验", "教训", "文本", "规则"),
)
_LIST_FIELDS = ("results", "memories", "observations", "items", "lessons", "data")
_TRANSCRIPT_FIELDS = frozenset(
    {"role", "sessionid", "tool_calls", "payload", "span_id", "source_call_id", "action"}
)
_HEADER_ROWS = 30
_DECODER = json.JSONDecoder(strict=False)
_GAP = re.compile(r"[\s,]*")

Row = tuple[int, list[str]]


def read_table(text: str) -> MemoryFile:
    text = _unwrapped(text)
    delimiter, header_line, header = _header(text)
    skipped: Counter[str] = Counter()
    records = []
    for line, cells in _rows(text, delimiter):
        if line <= header_line or cells == header:
            continue
        if len(header) == 1:
            cells = [(delimiter + " ").join(cells)]
        if len(cells) > len(header):
            raise Invalid(
                f"Line {line} has {len(cells)} cells but the header has {len(header)}. "
                f"Put quotes around text that contains {delimiter!r}."
            )
        records.append((line, dict(zip(header, cells, strict=False))))
    return _collect("csv", records, skipped)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Rows that are not empty, without their empty last cells."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if reader.line_num > line and _leaves_quote_open(text, line, reader.line_num):
                raise Invalid(f"A quote that opens on line {line} is never closed.")
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(f"Line {line} is not valid CSV ({error}). Look for a quote left open.") from None


def _leaves_quote_open(text: str, first: int, last: int) -> bool:
    at_end = last >= text.count("\n")
    return at_end and text.split("\n", first - 1)[-1].count('"') % 2 == 1


def _header(text: str) -> tuple[str, int, list[str]]:
    """The delimiter, and the line and cells of the header. Titles and notes may stand above it."""
    if not text.strip():
        raise Invalid("The file is empty.")
    lone = None  # a one-cell row such as "Memory" is the header only if no wider one follows
    for line, source in enumerate(text.split("\n", _HEADER_ROWS)[:_HEADER_ROWS], 1):
        delimiter = max(",;\t|", key=source.count)
        cells = next((cells for _, cells in _rows(source[:10_000], delimiter)), [])
        fields = {_field(cell) for cell in cells}
        # "fact" and "lesson" are also kinds, so a row of data can look as if it named a column.
        named = fields & set(_TEXT_FIELDS) and all(len(field.split()) <= 3 for field in fields)
        if named and len(cells) > 1:
            return delimiter, line, cells
        if named and not lone:
            lone = delimiter, line, cells
        if fields & {"kind", "tags", "id"}:
            break
    if not lone:
        raise Invalid(
            "No column of observations was found. "
            f"Add a header row that names one of: {', '.join(_TEXT_FIELDS[:5])}."
        )
    return lone


def _unwrapped(text: str) -> str:
    """Without the code fence or comment that comes along when a list is copied from a chat."""
    return re.sub(r"\A\s*(```\w*|//.*)(?=\n)|(?<=\n)```\s*\Z", lambda m: "\n" * m[0].count("\n"), text)


def read_json(text: str) -> MemoryFile | None:
    """None when the file is some other JSON, or no JSON at all."""
    text = _unwrapped(text)
    if holds_over(limits.RECORD_VALUES, f"[{text}"):
        raise TooLarge(
            f"A JSON list of observations may hold at most {limits.RECORD_VALUES:,} values. Split it."
        )
    skipped: Counter[str] = Counter()
    try:
        format_, values = "json", _document(text)
    except (ValueError, RecursionError) as error:
        format_, values = "jsonl", list(_lines(text, skipped))
        pretty = re.match(r"\s*(\[|\{\s*\n|\{\s*\"\w+\"\s*:\s*\[)", text)
        if pretty and isinstance(error, json.JSONDecodeError):
            if re.search(r'"(text|memory|lesson|observation)"\s*:\s*"', text) and '"role"' not in text:
                raise Invalid(f"The JSON is damaged at line {error.lineno}: {error.msg}.") from None
            return None
    records = [(line, {"text": value} if isinstance(value, str) else value) for line, value in values]
    listed = [record for _, record in records if _is_observation(record)]
    if not listed or len(listed) < len(records) / 2:
        return None
    if any("memory" in record and {"hash", "user_id", "agent_id"} & set(record) for record in listed):
        format_ = "mem0"
    return _collect(format_, records, skipped)


def _document(text: str) -> list[tuple[int, Any]]:
    value = _DECODER.decode(text)
    start = text.find("[")
    if isinstance(value, dict):
        key = next((key for key in _LIST_FIELDS if isinstance(value.get(key), list)), None)
        if key is None:
            return [(1, value)]
        value = value[key]
        opening = re.search(rf'"{key}"\s*:\s*\[', text)
        start = opening.end() - 1 if opening else start
    if not isinstance(value, list):
        return []
    return list(zip(_item_lines(text, start), value, strict=False))


def _item_lines(text: str, bracket: int) -> Iterator[int]:
    """The line of each item of the array that opens at `bracket`; past its end, the last line."""
    counted, at, line = 0, bracket + 1, 1
    while True:
        gap = _GAP.match(text, at)
        at = gap.end() if gap else at
        line += text.count("\n", counted, at)
        counted = at
        yield line
        if text[at : at + 1] not in ("]", ""):
            at = _DECODER.raw_decode(text, at)[1]


def _lines(text: str, skipped: Counter[str]) -> Iterator[tuple[int, Any]]:
    for line, source in enumerate(text.split("\n"), 1):
        if source.strip():
            try:
                yield line, _DECODER.decode(source.rstrip(", \t"))
            except (ValueError, RecursionError):
                skipped["damaged lines"] += 1


def _field(name: str) -> str:
    return re.sub(r"[\s_-]+text$|\s*\(.*\)$|[*:]$", "", name.strip().lower())


def _fields(record: Mapping[str, Any]) -> dict[str, Any]:
    metadata = record.get("metadata")
    merged = {**metadata, **record} if isinstance(metadata, dict) else record
    return {_field(name): value for name, value in merged.items()}


def _text(fields: Mapping[str, Any]) -> str:
    value = next((fields[name] for name in _TEXT_FIELDS if isinstance(fields.get(name), str)), "")
    return _storable(value)


def _storable(value: str) -> str:
    """JSON escapes can spell NUL and half a surrogate pair, which no database keeps."""
    value = re.sub("[\ud800-\udfff]", "\ufffd", value).replace("\x00", "")
    return value.replace("\r\n", "\n").replace("\xa0", " ").strip()


def _is_observation(record: object) -> bool:
    if not isinstance(record, dict):
        return False
    fields = _fields(record)
    return bool(_text(fields)) and ("memory" in fields or not _TRANSCRIPT_FIELDS.intersection(fields))


def _listed(fields: Mapping[str, Any], *names: str) -> str:
    value = next((fields[name] for name in names if fields.get(name)), "")
    parts = value if isinstance(value, list) else [value]
    return _storable("\n".join(re.sub("[;|，；]", "\n", part) for part in parts if isinstance(part, str)))


def _collect(format_: str, records: list[tuple[int, Any]], skipped: Counter[str]) -> MemoryFile:
    lessons = []
    for line, record in records:
        fields = _fields(record) if isinstance(record, dict) else {}
        text = _text(fields)
        if not text:
            skipped["rows without text"] += 1
            continue
        label = fields.get("kind") or fields.get("type") or fields.get("类型")
        lessons.append(
            FileLesson(
                text,
                line,
                quote=text,
                globs=split_globs(_listed(fields, "paths", "globs", "path", "路径")),
                kind=kind_of(text, label=label),
                tags=split_globs(_listed(fields, "tags", "categories", "category", "标签")),
            )
        )
    return MemoryFile(format_, tuple(lessons), skipped=dict(skipped))
