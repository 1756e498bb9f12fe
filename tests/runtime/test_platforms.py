"""Other Pythons and start methods, run for real. Other machines, as far as their wheels can tell."""

import os
import shutil
import tomllib

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.runtime.probes import assert_it_learns
from tests.support.server import Server
from tests.support.services import from_conda_forge
from tests.support.tools import CONSTRAINTS, ROOT, uv

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
START_METHOD = "import multiprocessing; multiprocessing.set_start_method({!r}, force=True)\n"


def mac(processor, version):
    kernel = f"Darwin Kernel Version {version + 9}.6.0"
    markers = {"sys_platform": "darwin", "platform_machine": processor, "platform_version": kernel}
    return f"{processor.replace('arm64', 'aarch64')}-apple-darwin", version, markers


MACHINES = {
    "intel-macos-13": mac("x86_64", 13),
    "arm-macos-13": mac("arm64", 13),
    "arm-macos-14": mac("arm64", 14),
    "arm-linux": ("aarch64-manylinux_2_28", 0, {"sys_platform": "linux", "platform_machine": "aarch64"}),
}
WITHOUT_THE_MODEL = {("intel-macos-13", "3.14"), ("arm-macos-13", "3.14")}


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize("machine", MACHINES)
def test_every_dependency_is_pinned_to_a_wheel(machine, python):
    platform, macos, markers = MACHINES[machine]
    # uv knows no kernel's version, so our own markers are read here, as pip would read them there.
    wanted = [
        line.partition(";")[0]
        for line in PROJECT["dependencies"] + PROJECT["optional-dependencies"]["redis"]
        if not (marker := Requirement(line).marker) or marker.evaluate(markers | {"python_version": python})
    ]

    resolved = uv(
        *("pip", "compile", "-", "--constraint", CONSTRAINTS, "--only-binary=:all:"),
        *("--python-platform", platform, "--python-version", python, "--no-header", "--no-annotate"),
        input="\n".join(wanted),
        env={"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"},
    )

    names = {line.partition("==")[0] for line in resolved.split()}
    assert names <= {canonicalize_name(line.partition("==")[0]) for line in CONSTRAINTS.read_text().split()}
    assert ("onnxruntime" in names) == ((machine, python) not in WITHOUT_THE_MODEL)


@pytest.mark.skipif(not os.environ.get("CI"), reason="it downloads a Python; set CI=true")
@pytest.mark.parametrize(
    ("python", "start_method"),
    [
        pytest.param("3.12", "spawn", marks=pytest.mark.slow),
        pytest.param("3.13", "spawn", marks=pytest.mark.slow),
        ("3.14", "forkserver"),
    ],
)
def test_it_starts_and_learns(tmp_path, python, start_method):
    environment = tmp_path / "environment"
    uv("venv", "--python", from_conda_forge("python", python) / "python3", environment)
    uv("pip", "install", "--python", environment, "--constraint", CONSTRAINTS, "--editable", ROOT)
    (environment / f"lib/python{python}/site-packages/start.pth").write_text(
        START_METHOD.format(start_method)
    )

    with Server(tmp_path / "Application Support", program=[environment / "bin/memgate"]) as server:
        assert_it_learns(server)
        assert httpx.get(f"{server.url}/readyz", trust_env=False, timeout=60).json() == {"status": "ready"}

    assert "Warning" not in server.output
    shutil.rmtree(environment)
