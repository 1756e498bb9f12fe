"""The programs that are measured: this checkout, the release that it is held against, and mem0."""

import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE, RELEASE_COMMIT = "0.1.0", "35b625629038"
PEER_REQUIREMENTS = Path(__file__).with_name("peer-requirements.txt")
EMBEDDER_PACKAGES = ("numpy", "onnxruntime", "platformdirs", "PyStemmer", "tokenizers")


@dataclass(frozen=True)
class Version:
    python: Path
    source: Path

    def command(self, module: str, *arguments: object) -> list[str]:
        return [str(self.python), "-m", module, *map(str, arguments)]


CHECKOUT = Version(Path(sys.executable), ROOT)


def release(cache: Path) -> Version:
    """From this repository's history, with its own pins and its own `benchmarks.speed`."""
    source = cache / "release"
    if not (source / "pyproject.toml").exists():
        source.mkdir(parents=True, exist_ok=True)
        archive = subprocess.run(
            ["git", "archive", RELEASE_COMMIT], cwd=ROOT, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    wanted = f"--constraint {(source / 'constraints.txt').as_uri()}\n--editable {source.as_uri()}\n"
    return Version(_environment(source / ".venv", f"memgate {RELEASE}", wanted), source)


def peer(cache: Path) -> Version:
    embedder = "".join(f"{name}=={metadata.version(name)}\n" for name in EMBEDDER_PACKAGES)
    return Version(_environment(cache / "peer", "mem0", PEER_REQUIREMENTS.read_text() + embedder), ROOT)


def _environment(folder: Path, name: str, requirements: str) -> Path:
    python, installed, asked = folder / "bin" / "python", folder / "installed.txt", folder / "asked.txt"
    if not installed.exists() or installed.read_text() != requirements:
        print(f"Installing {name} in an environment of its own", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        asked.write_text(requirements)
        subprocess.run([python, "-m", "pip", "install", "-qq", "--requirement", asked], check=True)
        asked.replace(installed)
    return python
