"""What any release stored opens whole in this one."""

import pytest

from memgate import __version__
from tests.runtime.releases.opening import FOLDER, check_opens_whole

RELEASES = sorted(path.name.removesuffix(".expected.zip") for path in FOLDER.glob("*.expected.zip"))


def test_this_release_has_left_a_backup():
    assert __version__ in RELEASES, "Run: python -m tests.runtime.releases.record"


@pytest.mark.parametrize("version", RELEASES)
def test_a_releases_backup_opens_whole(version, tmp_path):
    check_opens_whole(version, tmp_path)
