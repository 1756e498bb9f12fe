"""The product as users get it: installed, with only its declared dependencies, and run somewhere else."""

import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
import zipfile
from contextlib import closing
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from memgate.light import wheel as light
from tests.runtime.probes import query, signed_in_browser
from tests.support.server import Server
from tests.support.tools import CONSTRAINTS, ROOT, missing, program, uv

NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
SITE_PACKAGES = f"lib/python3.{sys.version_info.minor}/site-packages"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def required(requirements, extras, seen):
    for requirement in map(Requirement, requirements or []):
        marker = requirement.marker
        wanted = not marker or any(marker.evaluate({"extra": extra}) for extra in {"", *extras})
        if wanted and (key := (requirement.name, *sorted(requirement.extras))) not in seen:
            seen.add(key)
            yield (distribution := metadata.distribution(requirement.name))
            yield from required(distribution.requires, requirement.extras, seen)


@pytest.fixture(scope="module")
def public():
    """Unlike pytest's folders, open to other accounts."""
    with tempfile.TemporaryDirectory(prefix="memgate-test-") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="module")
def repository(public):
    folder = public / "repository"
    for name in ("memgate", "review", "skills", "static", "templates"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = (program("git"), "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Release"]):
        run(*git, *arguments)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, public):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", public, repository)
    return next(public.glob("*.whl"))


@pytest.fixture(scope="module")
def dependencies(wheel, public):
    """What the wheel declares, taken from this environment instead of downloaded again."""
    folder = public / "dependencies"
    (ours,) = metadata.distributions(path=[str(wheel)])
    for distribution in required(ours.requires, (), set()):
        compiled = [Path(cache_from_source(file)) for file in distribution.files if file.suffix == ".py"]
        for file in (*distribution.files, *compiled):
            source, target = Path(distribution.locate_file(file)), folder / file
            if ".." not in file.parts and source.exists() and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    os.link(source, target)
                except OSError:
                    shutil.copy2(source, target)
    return folder


def install(source, environment, dependencies):
    venv.create(environment, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", "--no-deps", source)
    (environment / SITE_PACKAGES / "dependencies.pth").write_text(str(dependencies))
    return [environment / "bin/memgate"]


def folder_with_skills(parent):
    (parent / "skills").mkdir(parents=True)
    (parent / "skills/__init__.py").write_text("raise SystemExit('the wrong skills')")
    return parent


def assert_demo_works(server):
    assert query(server, "SELECT count(*) FROM core_proposal WHERE status = 'pending'")[0][0] > 0
    with closing(signed_in_browser(server, server.sign_in_link)) as browser:
        page = browser.get("/").raise_for_status()
        assets = re.findall(r'"(/static/[^"]+)"', page.text)
        assert assets
        assert [asset for asset in assets if browser.get(asset).status_code != 200] == []
        assert browser.get(f"/client/{light.FILE_NAME}").content == light.build()
    assert "Traceback" not in server.output


def test_the_wheel_adds_only_its_own_packages(wheel):
    with zipfile.ZipFile(wheel) as archive:
        top = {name.partition("/")[0] for name in archive.namelist()}
    assert {name for name in top if not name.endswith(".dist-info")} == {"memgate", "review", "skills"}


def test_the_wheel_runs_the_demo(wheel, dependencies, tmp_path):
    memgate = install(wheel, tmp_path / "environment", dependencies)
    with Server(tmp_path, "demo", program=memgate, cwd=folder_with_skills(tmp_path / "work")) as server:
        assert_demo_works(server)


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_is_the_same(repository, wheel, tmp_path):
    uv("build", "--out-dir", tmp_path, repository)
    with zipfile.ZipFile(wheel) as direct, zipfile.ZipFile(tmp_path / wheel.name) as through_the_sdist:
        assert sorted(through_the_sdist.namelist()) == sorted(direct.namelist())


@pytest.mark.slow
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_client_installs_from_git(repository, tmp_path, installer):
    venv.create(tmp_path, symlinks=True)
    source = (f"git+{repository.as_uri()}#subdirectory=memgate/light", "--constraint", CONSTRAINTS)
    if installer == "uv":
        uv("pip", "install", "--python", tmp_path, *source)
    else:
        run(sys.executable, "-m", "pip", "--python", tmp_path / "bin/python", "install", *source)

    assert "not installed here" in run(tmp_path / "bin/memgate", "--help")
    with zipfile.ZipFile(io.BytesIO(light.build())) as archive:
        assert [name for name in archive.namelist() if not (tmp_path / SITE_PACKAGES / name).exists()] == []


@pytest.mark.slow
def test_the_client_beside_the_server_is_harmless_or_says_how_to_repair_it(wheel, dependencies, tmp_path):
    environment = tmp_path / "environment"
    [memgate] = install(wheel, environment, dependencies)
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python")
    run(*pip, "install", "--no-deps", ROOT / "memgate/light")
    assert "Run the database" in run(memgate, "serve", "--help")

    [recorded] = (environment / SITE_PACKAGES).glob("memgate_workbench-*/METADATA")
    recorded.write_text(re.sub(r"(?m)^Version: .*", "Version: 0.0.1", recorded.read_text()))
    refused = subprocess.run([memgate, "serve", "--help"], capture_output=True, text=True)
    assert refused.returncode == 1 and "has replaced files of memgate-workbench 0.0.1" in refused.stderr
    (environment / SITE_PACKAGES / "memgate/cli/doctor.py").unlink()  # as if that version had none
    assert "Report a lesson" in run(memgate, "--help")

    run(*pip, *re.search(r"`pip (.+?)`", refused.stderr)[1].split(), "--yes")
    run(*pip, "install", "--no-deps", wheel)
    assert "Run the database" in run(memgate, "serve", "--help")


@pytest.mark.slow
def test_an_install_from_git_runs_the_demo_as_an_ordinary_user(repository, dependencies, public):
    environment = public / "environment"
    memgate = install(f"git+{repository.as_uri()}", environment, dependencies)
    work = folder_with_skills(public / "work")
    account = {}
    if os.geteuid() == 0:
        account = AS_NOBODY
        # Root's own Python may be out of another account's reach.
        python = environment / "bin/python"
        found = shutil.which(f"python3.{sys.version_info.minor}", path=os.defpath)
        if not all(folder.stat().st_mode & 0o001 for folder in python.resolve().parents):
            python.unlink()
            python.symlink_to(found or missing("a Python that every account can run"))
            (environment / "pyvenv.cfg").write_text(f"home = {Path(found).parent}\n")
    server = Server(work, "demo", program=memgate, env={"MEMGATE_EMBEDDER": "none"}, cwd=work, **account)
    # With nothing set, this is a first start on a fresh account: default folders and a real download.
    del server.env["MEMGATE_HOME"], server.env["MEMGATE_CACHE"]
    if account:
        os.chown(server.env["HOME"], NOBODY, NOBODY)
    with server:
        assert "Downloading PostgreSQL" in server.output
        server.home = Path(re.search(r"with its data in (.+)", server.output)[1])
        assert server.home.is_relative_to(server.env["HOME"])
        assert_demo_works(server)
