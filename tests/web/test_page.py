"""`runner ui` in a real headless Chromium."""

import os
import signal

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests.support import system

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = '<script>document.title="owned"</script><img src=x onerror=alert(1)>'
HOSTILE += " [a](javascript:alert(1)) ![b](/x.png)"


@pytest.fixture
def url(workspace):
    server = workspace.spawn("ui", "--port", "0")
    yield server.stdout.readline().split()[1]
    server.send_signal(signal.SIGINT)
    assert "Traceback" not in server.communicate()[0]


@pytest.fixture
def page(url):
    chromium = system.program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET, env=dict(os.environ))
        page = browser.new_page()
        expect.set_options(timeout=30_000)
        page.goto(url)
        yield page
        browser.close()


def test_a_schedule_is_created_edited_paused_run_and_deleted(workspace, page):
    workspace.agent("**Three** merges.")
    page.get_by_role("link", name="Add a schedule").click()
    page.get_by_label("Name").fill("Review")
    page.get_by_label("Cadence").fill("30mn")
    expect(page.locator("output")).to_contain_text("cannot be read")
    page.get_by_label("Text", exact=True).fill("Review the week.\nBe brief.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be read")
    page.get_by_label("Cadence").fill("every friday at 5pm")
    expect(page.locator("output")).to_contain_text("at 17:00, only on Friday. Next: ")
    page.get_by_label("Agent", exact=True).select_option("main")
    page.get_by_label("Archive the worktree").uncheck()
    page.get_by_label("Cadence").press("Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    made = {
        "id": "review",
        "name": "Review",
        "schedule": "every friday at 5pm",
        "prompt": "Review the week.\nBe brief.",
    }
    assert workspace.jobs() == [made := made | {"agent": "main", "archive_on_finish": False}]

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Model").fill("small")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("status")).to_have_text("Paused.")
    assert workspace.jobs() == [made | {"model": "small", "paused": True}]
    page.get_by_role("button", name="Resume").click()
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("cell").get_by_role("link", name="review").click()
    expect(page.locator(".output strong")).to_have_text("Three")

    page.go_back()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("status")).to_have_text("Deleted review.")
    assert workspace.jobs() == []


def test_an_edit_against_a_stale_view_is_refused(workspace, url, page):
    workspace.add_job("1h", id="job", remind="First")
    page.goto(f"{url}jobs/job/edit")
    workspace.cli("cron", "update", "job", "--remind", "Second")
    page.get_by_label("Cadence").fill("2h")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("was changed since you last saw it")
    expect(page.get_by_label("Cadence")).to_have_value("2h")
    assert workspace.jobs() == [{"schedule": "1h", "id": "job", "remind": "Second"}]


def test_hostile_output_stays_inert_on_every_page_and_all_fit_a_phone(workspace, url, page):
    workspace.agent(HOSTILE)
    workspace.add_job("1h", id="job", name=HOSTILE, prompt=HOSTILE)
    workspace.write("tasks.md", f"- [ ] {HOSTILE}\n")
    workspace.write("HEARTBEAT.md", f"- {HOSTILE}\n")
    workspace.cli("cron", "run", "job")
    record = workspace.json("cron", "logs")[0]["path"]
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "",
        "schedules",
        "tasks",
        "checks",
        "runs",
        "journal",
        "jobs/job",
        "jobs/job/edit",
        f"runs/{record}",
    ):
        page.goto(url + path)
        assert "&lt;script&gt;" in page.content() or path.endswith("edit")
        assert page.locator("main script, main img, a[href^=javascript]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_a_request_without_the_token_or_from_elsewhere_is_refused(workspace, url):
    workspace.add_job("1h", id="job", command="touch ran")
    own, form = url.rsplit("/", 2)[0], {"version": workspace.json("cron", "show", "job")["version"]}
    for address, headers in (
        (f"{own}/jobs/job/run", {"Origin": own}),
        (f"{own}/guess/jobs/job/run", {"Origin": own}),
        (f"{url}jobs/job/run", {"Origin": "http://elsewhere.invalid"}),
        (f"{url}jobs/job/run", {}),
        (f"{url}jobs/job/run", {"Origin": "http://elsewhere.invalid", "Host": "elsewhere.invalid"}),
    ):
        assert requests.post(address, form, headers=headers).status_code == 403
    assert requests.get(own).status_code == 403
    assert requests.get(f"{url}runs/..%2Fcron.json").status_code == 404
    assert (
        requests.post(f"{url}jobs/job/delete", {"version": "old"}, headers={"Origin": own}).status_code == 409
    )
    assert not (workspace.project / "ran").exists()
    assert requests.post(f"{url}jobs/job/run", form, headers={"Origin": own}).ok
    assert (workspace.project / "ran").exists()
