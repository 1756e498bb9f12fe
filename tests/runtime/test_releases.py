"""What any release stored opens whole in this one, and its client still works."""

import json

import pytest

from memgate import __version__
from memgate.client.connection import read_connection
from memgate.client.skills.lock import read_lock
from tests.agents.machine import Machine
from tests.runtime.releases.opening import FOLDER, check_opens_whole, cut_to
from tests.runtime.releases.replaying import check_client_works
from tests.support.server import Server

RELEASES = sorted(path.name.removesuffix(".expected.zip") for path in FOLDER.glob("*.expected.zip"))


def test_this_release_has_left_a_backup():
    assert __version__ in RELEASES, "Run: python -m tests.runtime.releases.record"


@pytest.mark.parametrize("version", RELEASES)
def test_a_releases_backup_opens_whole(version, tmp_path):
    check_opens_whole(version, tmp_path)


@pytest.mark.parametrize("version", RELEASES)
def test_a_releases_client_is_answered_as_it_expects(version, tmp_path):
    with Server(tmp_path).migrated() as server:
        check_client_works(version, server)


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("*.checkout.json")), ids=lambda path: path.name)
def test_the_files_that_a_release_wrote_in_a_repository_open_whole(saved, tmp_path):
    machine, files = Machine(tmp_path), json.loads(saved.read_text())
    (machine.root / ".memgate").mkdir()
    for name, text in files.items():
        (machine.root / name).write_text(text)

    for name, read in [
        (".memgate/project.json", json.loads(read_connection(machine.root).as_text())),
        ("memgate.lock", read_lock(machine.root).model_dump()),
    ]:
        written = json.loads(files[name])
        assert cut_to(written, read) == written
    assert "0 errors, 0 warnings, 1 in the baseline" in machine.run("check").stdout
