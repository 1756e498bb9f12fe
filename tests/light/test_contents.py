"""What the client's wheel holds and declares, against what its code imports."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from memgate.light import contents, wheel
from tests.support.tools import ROOT, program

STANDARD = {*sys.stdlib_module_names, "compression"}  # from Python 3.14


@pytest.fixture(scope="module")
def found():
    return contents.find()


def test_it_declares_exactly_the_packages_that_it_imports(found):
    declared = {Requirement(line).name for line in wheel.PROJECT["dependencies"]}
    providers = packages_distributions()
    needed = {
        name: set(map(canonicalize_name, providers.get(name, ()))) for name in found.outside.keys() - STANDARD
    }

    assert {name: found.outside[name] for name in needed if not needed[name] & declared} == {}
    assert declared <= set().union(*needed.values())


def test_it_agrees_with_the_whole_distribution():
    whole = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]

    assert set(wheel.PROJECT["dependencies"]) < set(whole["dependencies"])
    assert all(wheel.PROJECT[key] == whole[key] for key in ("requires-python", "scripts"))


def test_import_linters_graph_finds_no_import_that_leaves_the_wheel(found):
    graph = grimp.build_graph("memgate", exclude_type_checking_imports=True, cache_dir=None)
    paths = (path.relative_to(ROOT).with_suffix("") for path in found.files if path.suffix == ".py")
    shipped = {".".join(path.parts).removesuffix(".__init__") for path in paths}

    assert set().union(*map(graph.find_modules_directly_imported_by, shipped)) <= shipped
    assert not shipped & {"memgate.settings", "memgate.core", "memgate.server", "memgate.gate"}


def test_make_client_needs_only_python_and_replaces_an_older_wheel(tmp_path):
    for name in ("Makefile", "memgate"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "dist").mkdir()
    (tmp_path / "dist/memgate_client-0.0.1-py3-none-any.whl").touch()

    subprocess.run([program("make"), "client", f"PYTHON={sys.executable} -I -S"], cwd=tmp_path, check=True)

    [made] = (tmp_path / "dist").iterdir()
    assert made.name == wheel.FILE_NAME and made.read_bytes() == wheel.build()
