"""The files that the client needs, found by following every import in the source, lazy or not."""

import ast
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
SETTINGS = tomllib.loads(Path(__file__).with_name("pyproject.toml").read_text("utf-8"))


@dataclass
class Contents:
    files: set[Path] = field(default_factory=set)
    outside: dict[str, Path] = field(default_factory=dict)  # other packages, each with a file that imports it


def find() -> Contents:
    found = Contents()
    pending = [path for pattern in SETTINGS["tool"]["memgate"]["roots"] for path in PACKAGE.glob(pattern)]
    pending += [path for module in _commands() for path in _files_of(module)]
    while pending:
        if (path := pending.pop()) in found.files:
            continue
        found.files.add(path)
        if path.suffix != ".py":
            continue
        source = path.read_text("utf-8")
        pending += _data_named(source, path.parent)
        package = list(path.parent.relative_to(PACKAGE.parent).parts)
        for module in [package, *_imports(ast.parse(source), package)]:
            if module[0] == PACKAGE.name:
                pending += _files_of(module)
            else:
                found.outside.setdefault(module[0], path)
    return found


def _commands() -> Iterator[list[str]]:
    """Read, not imported: a build has no click."""
    for node in ast.parse((PACKAGE / "cli/main.py").read_text("utf-8")).body:
        match node:
            case ast.Assign([ast.Name("FROM_ANYWHERE")], table):
                for target in ast.literal_eval(table).values():
                    yield [PACKAGE.name, "cli", *target.partition(":")[0].split(".")]


def _imports(node: ast.AST, package: list[str]) -> Iterator[list[str]]:
    match node:
        case ast.Import(names):
            yield from (alias.name.split(".") for alias in names)
        case ast.ImportFrom(module, names, level):
            above = package[: len(package) - level + 1] if level else []
            yield from ([*above, *(module.split(".") if module else []), alias.name] for alias in names)
        case ast.If(ast.Name("TYPE_CHECKING"), _, at_run_time):
            for statement in at_run_time:
                yield from _imports(statement, package)
        case ast.expr():
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child, package)


def _files_of(module: list[str]) -> Iterator[Path]:
    """What importing it runs. Its last part may be a name inside a module."""
    path = PACKAGE.parent
    for part in module:
        # A Mac's folders ignore case, and `Client` is not `client.py`.
        names = {each.name for each in path.iterdir()}
        if part in names and (path / part / "__init__.py").is_file():
            yield (path := path / part) / "__init__.py"
            continue
        if f"{part}.py" in names:
            yield path / f"{part}.py"
        return


def _data_named(source: str, folder: Path) -> list[Path]:
    """The files beside a module whose names it quotes."""
    data = (path for path in folder.iterdir() if path.suffix != ".py" and path.is_file())
    return [path for path in data if f'"{path.name}"' in source]
