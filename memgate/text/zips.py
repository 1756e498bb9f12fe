"""Makes zips, and opens one that anyone may have made in bounded memory, whatever its headers claim."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any

from memgate import limits
from memgate.errors import Invalid, TooLarge

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # the others are not unpacked in bounded steps
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OverflowError, ValueError, NotImplementedError)
_ENTRY_MARK = b"PK\x01\x02"
_DIRECTORY_BYTES_PER_FILE = 1024


class _Counted:
    """`zipfile` reads the directory in one piece and builds every entry, whatever count the zip states."""

    def __init__(self, file: IO[bytes], most_files: int) -> None:
        self._file = file
        self.most_files: int | None = most_files

    def read(self, size: int = -1) -> bytes:
        if self.most_files is None:
            return self._file.read(size)
        if size <= self.most_files * _DIRECTORY_BYTES_PER_FILE:
            data = self._file.read(size)
            if data.count(_ENTRY_MARK) <= self.most_files:
                return data
        raise TooLarge(f"A zip may hold at most {self.most_files:,} files.")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def packed(files: Mapping[str, bytes]) -> bytes:
    """The same files in the same order always give the same bytes."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # dated 1980
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


@contextmanager
def opened(file: IO[bytes], *, most_files: int | None = None) -> Iterator[zipfile.ZipFile]:
    """Damage that shows while its entries are read is reported too."""
    counted: Any = _Counted(file, most_files or limits.ZIP_FILES)
    try:
        with zipfile.ZipFile(counted) as zipped:
            counted.most_files = None
            _check(zipped.infolist())
            yield zipped
    except _DAMAGE as error:
        raise Invalid(f"The zip cannot be read, as it is damaged: {error}.") from None


def read(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """`ZipFile.read` would unpack up to a gigabyte before it cut the entry to its stated size."""
    with zipped.open(entry) as stream:
        return stream.read(entry.file_size + 1)


def _check(entries: list[zipfile.ZipInfo]) -> None:
    if sum(entry.file_size for entry in entries) > limits.UPLOAD_BYTES:
        raise TooLarge(f"An upload may be at most {limits.UPLOAD_BYTES // limits.MIB} MiB after unzipping.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise Invalid("The zip is encrypted. Zip the folder again without a password.")
    if any(entry.compress_type not in _METHODS for entry in entries):
        raise Invalid("The zip uses an unusual compression. Zip the folder with the default one.")
    if any(entry.header_offset < 0 for entry in entries):
        raise zipfile.BadZipFile("an entry lies before the start of the file")
