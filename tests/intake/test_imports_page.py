import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from memgate.core.models import Membership
from memgate.intake.models import Upload
from tests.support.browser import scrolls_sideways, serious_violations
from tests.support.callers import signed_in
from tests.trajectories.logs import corrected_to_pnpm


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMGATE_HOME", str(tmp_path))


def test_uploading_shows_progress_then_links_to_the_batch(reviewer_page, live_server, run_jobs, tmp_path):
    page, unknown = reviewer_page, tmp_path / "<b>photo.png"
    unknown.write_bytes(b"\x89PNG")
    page.goto(f"{live_server.url}/p/shop/imports")
    page.set_input_files("[type=file]", [corrected_to_pnpm().write(tmp_path / "a.jsonl"), unknown])
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".import-files progress")).to_have_count(2)
    expect(page.get_by_text("No worker is running")).to_be_visible()

    run_jobs(may_fail=True)
    expect(page.get_by_text("<b>photo.png is not valid JSON")).to_be_visible()
    expect(page.locator("#imports progress")).to_have_count(0)
    assert serious_violations(page) == []
    page.set_viewport_size({"width": 375, "height": 700})
    assert not scrolls_sideways(page)
    page.set_viewport_size({"width": 1440, "height": 900})
    page.get_by_role("link", name="Review 1 pending").click()
    expect(page.get_by_role("main")).to_contain_text("pnpm")


def test_the_form_works_without_scripts_and_a_long_import_has_its_own_page(web, outsider):
    files = [SimpleUploadedFile(f"file-{number}.md", b"- x") for number in range(7)]
    listed = web.post("/p/shop/imports", {"file": files}, follow=True).text
    assert "All 7 files" in listed and "file-6.md" not in listed
    [batch] = set(Upload.objects.values_list("batch", flat=True))
    assert "file-6.md" in web.get(f"/p/shop/imports/{batch}").text
    assert signed_in(outsider.actor.user).get(f"/p/elsewhere/imports/{batch}").status_code == 404


def test_a_viewer_cannot_upload(web, reviewer):
    Membership.objects.filter(user=reviewer.actor.user).update(role="viewer")
    assert 'type="file"' not in web.get("/p/shop/imports").text
    assert web.post("/p/shop/imports", {"file": SimpleUploadedFile("a.md", b"- x")}).status_code == 403
