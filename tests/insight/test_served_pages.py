"""The pages that `serve` adds, in a browser."""

from contextlib import ExitStack

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect

from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from tests.dimensions.archives import post
from tests.insight.test_report import FORMULA, MARKUP, card, csv_rows, drawn, saved
from tests.serving import client_of


@pytest.fixture
def open_served(browser):
    """On a phone. The test fails on any error in a script, dialog, or request to another origin."""
    faults = []
    with ExitStack() as stack:

        def load(warehouse):
            server = stack.enter_context(client_of(warehouse)).server
            context = browser.new_context(timezone_id="UTC", viewport={"width": 360, "height": 800})
            page = stack.enter_context(context).new_page()
            page.on("console", lambda message: "status of 400" in message.text or faults.append(message.text))
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(server.origin) or faults.append(sent.url))
            page.goto(server.link)
            settled(page)
            assert server.token not in page.url
            return page

        yield load
    assert faults == []


def settled(page):
    expect(page.locator("main[aria-busy=false] h1")).to_be_visible(timeout=30_000)
    return drawn(page)


def press(page, control, key="Enter"):
    """Use a control by keyboard, and return the text of the page to which it leads."""
    page.evaluate("document.querySelector('main').ariaBusy = true")
    control.first.press(key)
    return settled(page)


def go(page, address):
    page.evaluate("to => { document.querySelector('main').ariaBusy = true; location.hash = to; }", address)
    return settled(page)


def assert_accessible(page):
    faults = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
    assert [(one["id"], one["nodes"][0]["html"]) for one in faults if one["impact"] in ("serious", "critical")] == []


def test_findings_lead_to_their_posts(demo, open_served):
    page = open_served(demo["warehouse"])
    page.evaluate(AXE_SCRIPT)
    for tab in page.get_by_role("navigation").get_by_role("link").all_inner_texts()[1:]:
        assert "cannot be shown" not in press(page, page.get_by_role("navigation").get_by_text(tab, exact=True))
        if tab in ("Now", "Write", "API"):  # the file's test checks the pages that both have
            assert_accessible(page)
    assert "share no user" in go(page, "#compare?by=groups&a=group:cooks&b=group:cyclists")
    assert_accessible(page)

    go(page, "#hashtags/KiteDay")
    count = page.locator("main .lead a").first
    posts = count.inner_text()
    assert f"{posts} with #kiteday" in press(page, count)
    assert_accessible(page)
    assert len(csv_rows(saved(page.locator("main"), "Save all the posts"))) == int(posts.split()[0]) + 1

    go(page, "#coordination")
    assert "Side by side" in press(page, card(page, "Group 1").locator("td.number a"))
    expect(page.locator(".pair").first.locator("article")).to_have_count(2)

    go(page, "#list?list=users")
    assert "101 to 120 of 120" in press(page, page.get_by_role("link", name="Last"))
    assert_accessible(page)
    page.reload()
    assert "101 to 120 of 120" in settled(page)


def test_hostile_posts_and_names_stay_text(warehouse, open_served):
    names = [MARKUP, FORMULA]
    posts = [post(n, f"u{n % 2}", n / 24, f"{names[n % 2]} word{n % 2}", [names[n % 2], "both"]) for n in range(60)]
    warehouse.append(POSTS, warehouse.rows(POSTS, posts))
    warehouse.append(USERS, warehouse.rows(USERS, [{"user_id": f"u{n}", "user_name": names[n]} for n in range(2)]))
    page = open_served(warehouse.folder.local)
    for address in ("#now", "#hashtags/both", "#users/u0", "#list?list=hashtags", f"#hashtags/{MARKUP}", "#posts"):
        assert MARKUP in go(page, address)
    page.get_by_label("Words").fill("ONERROR")
    assert "30 posts matching" in press(page, page.get_by_label("Words"))
    page.get_by_label("Words").fill("?!")
    assert "only punctuation" in press(page, page.get_by_label("Words"))
    go(page, "#compare")
    page.get_by_label("Two to five").fill(f"both {FORMULA}")
    assert "share 1 user" in press(page, page.get_by_label("Two to five"))
