"""Turn a file, however an editor or a spreadsheet saved it, into plain text with LF line ends."""

import codecs
import re

from memgate.errors import Invalid

# UTF-32 comes first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_BINARY_KINDS = {
    b"PK\x03\x04": "a zip archive or an Office document",
    b"\xd0\xcf\x11\xe0": "an Office document",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"{\\rtf": "rich text",
}
_SAMPLE_BYTES = 65_536
_CONTROLS = re.compile(rb"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_HIGH_RUNS = re.compile(rb"[\x80-\xff]+")


def decode(data: bytes) -> str:
    """The text of `data`. Raises `Invalid`, naming the cause, rather than return garbled text."""
    for signature, kind in _BINARY_KINDS.items():
        if data.startswith(signature):
            raise _unreadable(f"The file is {kind}, not plain text")
    encoding = _wide_or_marked(data) or _narrow(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        name = encoding.removesuffix("-sig").upper()
        raise _unreadable(f"The file is {name}, but line {line} has bytes that are not") from None
    # Joined files carry a mark in the middle, and DOS tools end a file with Ctrl-Z.
    text = text.replace("\ufeff", "").replace("\x00", "").removesuffix("\x1a")
    return re.sub(r"\r{1,2}\n|\r", "\n", text)


def _unreadable(cause: str) -> Invalid:
    return Invalid(f"{cause}. Save it as UTF-8 text and try again.", code="UNREADABLE_TEXT")


def _wide_or_marked(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    sample = data[:_SAMPLE_BYTES]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(len(sample) / 50, 4 * min(even, odd), 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _narrow(data: bytes) -> str:
    sample = data[:_SAMPLE_BYTES]
    if len(_CONTROLS.findall(sample)) > max(2, len(sample) / 50):
        raise _unreadable("The file holds binary data, not text")
    as_utf8 = data.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd") - data.count("\ufffd".encode())
    sound = len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken
    if not broken or sound > 2 * broken:
        return "utf-8"
    runs = _HIGH_RUNS.findall(data)
    if sum(map(len, runs)) < 1.5 * len(runs) and _reads_as(data, "cp1252"):
        western = not _reads_as(data, "cp932") or not re.search("[ぁ-ん]{2}", data.decode("cp932"))
        if western and not _is_simplified_chinese(data):
            return "cp1252"
    return _detected(data)


def _detected(data: bytes) -> str:
    # Korean also decodes as common Chinese characters, but Chinese never as a run of Hangul words.
    if _reads_as(data, "euc_kr") and re.search("([가-힣]{1,8} ){4}", data.decode("euc_kr")):
        return "cp949"
    # The detector is unsure of short files, so it comes last.
    if _is_simplified_chinese(data):
        return "gb18030"
    from charset_normalizer import from_bytes

    best = from_bytes(data, cp_isolation=["gb18030", "big5", "cp932", "cp949", "cp1251", "cp1252"]).best()
    if best is None:
        raise _unreadable("The file's text encoding could not be recognised")
    return best.encoding


def _reads_as(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True


def _is_simplified_chinese(data: bytes) -> bool:
    """Other encodings often decode as GBK too, but then into rare characters."""
    if not _reads_as(data, "gb18030"):
        return False
    hanzi = "".join(re.findall("[\u3400-\u9fff\ue000-\uf8ff]", data.decode("gb18030")))
    common = sum(0xB0 <= lead <= 0xD7 for lead in hanzi.encode("gb2312", "ignore")[::2])
    return bool(hanzi) and common >= 0.85 * len(hanzi)
