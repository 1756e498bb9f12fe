"""What pip and uv call to build this folder (PEP 517). As a script, it writes the wheel to a folder."""

import sys
from pathlib import Path


class UnsupportedOperation(Exception):
    """The name by which a backend declines to make an sdist."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
    from memgate.light import wheel

    Path(wheel_directory).mkdir(parents=True, exist_ok=True)
    Path(wheel_directory, wheel.FILE_NAME).write_bytes(wheel.build())
    return wheel.FILE_NAME


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("memgate-client has no sdist: its source is memgate's. Build with --wheel.")


if __name__ == "__main__":
    print(Path(sys.argv[1], build_wheel(sys.argv[1])))
