"""Small files that are never seen half written."""

import json
import os
import secrets
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from memgate.errors import Invalid

Record = TypeVar("Record", bound=BaseModel)


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format",) and isinstance(fault["input"], int) and fault["input"] > 1:
            raise Invalid(f"{path} was written by a newer memgate. Upgrade this one.") from error
        raise Invalid(f"{path} is damaged at {'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error
    except ValueError as error:
        conflict = " It holds a merge conflict." if b"<<<<<<<" in path.read_bytes() else ""
        raise Invalid(f"{path} is not JSON ({error}).{conflict}") from error


def write_record(path: Path, record: BaseModel) -> None:
    text = json.dumps(record.model_dump(exclude_none=True), ensure_ascii=False, indent=2, sort_keys=True)
    write_atomically(path, f"{text}\n".encode())


def write_atomically(path: Path, data: bytes) -> None:
    if path.is_file() and path.read_bytes() == data:
        return
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with temporary.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
