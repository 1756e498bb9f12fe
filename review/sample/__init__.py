"""An invented team's repository, history and writer, for the tutorial and the demo. It needs no Django."""

from importlib.resources import files
from typing import Any

import yaml


def read(name: str, package: str = __name__) -> Any:
    return yaml.safe_load((files(package) / name).read_text(encoding="utf-8"))
