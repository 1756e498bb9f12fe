"""What is said when a remote, `gh` or the forge behind it fails. Their output is scripted."""

from subprocess import CompletedProcess

import pytest

from memgate.client import forge
from memgate.errors import Invalid, RateLimited, Unavailable


def printing(monkeypatch, output, errors=""):
    monkeypatch.setattr(forge, "_run", lambda command, given="": CompletedProcess(command, 0, output, errors))


def with_origin(monkeypatch, url):
    printed = {"config": url and f"remote.origin.url {url}", "remote": url}
    monkeypatch.setattr(forge, "git", lambda folder, command, *_: printed[command])
    monkeypatch.setattr(forge.shutil, "which", lambda program: program != "glab")


@pytest.mark.parametrize(
    ("output", "error", "said", "waited"),
    [
        ("", Unavailable, "gh could not ask forge.localhost: no route", []),
        ('HTTP/2.0 200 OK\n\n[{"id": 1}, {"i', Unavailable, "cut short", []),
        ("HTTP/2.0 200 OK\n\n{}", Unavailable, "did not answer pulls with a list", []),
        ("HTTP/2.0 502 Bad Gateway\n\n<html>", Unavailable, "refused GET pulls: status 502", []),
        ("HTTP/2.0 429 No\nRetry-After: 7\n\n", RateLimited, "again later", [7, 7, 7, 7]),
        ("HTTP/2.0 429 No\nRetry-After: 86400\n\n", RateLimited, "again later", []),
    ],
)
def test_a_failed_listing_never_passes_for_an_empty_one(monkeypatch, output, error, said, waited):
    printing(monkeypatch, output, "no route\n")
    waits = []
    with pytest.raises(error, match=said):
        list(forge.Forge("gh", "forge.localhost", "acme/shop", "origin", waits.append).pages("pulls?page=1"))
    assert waits == waited


@pytest.mark.parametrize(
    ("url", "remote", "error", "said"),
    [
        (None, "", Invalid, "not a git repository with a remote"),
        ("https://github.com/acme/shop", "fork", Invalid, "no remote named fork. There is: origin"),
        ("/srv/git/shop.git", "", Invalid, "origin is not on GitHub or GitLab"),
        ("git@gitlab.com:acme/shop.git", "", Unavailable, "This needs glab"),
    ],
)
def test_a_remote_that_cannot_be_used_is_explained(monkeypatch, tmp_path, url, remote, error, said):
    with_origin(monkeypatch, url)
    with pytest.raises(error, match=said):
        forge.Forge.around(tmp_path, remote)


def test_an_ssh_alias_leads_to_the_forge_behind_it(monkeypatch, tmp_path):
    with_origin(monkeypatch, "git@work:acme/shop.git")
    printing(monkeypatch, "user git\nhostname ssh.github.com\nport 443\n")
    found = forge.Forge.around(tmp_path)
    assert (found.program, found.host, found.base) == ("gh", "github.com", "repos/acme/shop")
