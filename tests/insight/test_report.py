import csv
import io
import re
from datetime import timedelta

import numpy as np
import orjson
import pytest
from playwright.sync_api import expect

import spark_hashtags as sh
from spark_hashtags.insight.report.curves import HOUR, WINDOW_HOURS, busiest_window, cumulative
from spark_hashtags.insight.report.page import render
from spark_hashtags.insight.report.stored import LONGEST_TEXT
from spark_hashtags.insight.settings import ReportSettings
from spark_hashtags.stages.report import destination
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from tests.dimensions.archives import MONDAY, post

TABS = ("Load", "Trends", "Outlook", "Hashtags", "Users", "Models", "Papers")
MARKUP = "</script><img src=x onerror=alert(1)><!-- $data"
FORMULA = "=1+1"


def content_of(path):
    return orjson.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def visit(page, tab):
    """The text of a page, once it is drawn and found to be sound."""
    page.get_by_role("navigation").get_by_text(tab).click()
    expect(page.locator("[aria-current=page]")).to_have_text(tab)
    expect(page.locator(".chart:not(:has(svg .line))")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("main img, main script").count() == 0
    text = page.locator("main").inner_text()
    assert not re.search(r"\b(undefined|NaN|null|Infinity)\b|\[object", text)
    return text


@pytest.mark.parametrize("width", [1200, 360])
def test_every_page_is_drawn_offline(demo, open_report, width):
    page = open_report(demo["folder"] / "report.html", width)
    expect(page.locator("header")).to_contain_text("synthetic data")
    assert "Not run" not in visit(page, "Load") and page.locator(".chart svg").count() == 2
    assert "spike" in visit(page, "Trends")
    assert "Spread by community" in visit(page, "Hashtags") and page.locator(".chart svg").count() == 5
    page.locator(".chart svg").first.hover()
    expect(page.locator(".readout").first).to_contain_text("posts: ")
    for option in page.get_by_label("Hashtag").locator("option").all_inner_texts():
        page.get_by_role("combobox", name="Hashtag").select_option(option)
        expect(page.locator("h1")).to_have_text(option)
    assert "bll" in visit(page, "Models") and page.locator(".whisker").count() >= 6
    assert "Not run: spark-hashtags evaluate --study horizon" in visit(page, "Papers")


def test_the_look_up_shows_what_the_tables_hold(demo, open_report):
    query = """
        SELECT hashtag, reason FROM latest_recommendations JOIN users USING (user_id)
        WHERE user_name = :name AND scope = 'any' AND rank <= 10 ORDER BY rank"""
    rows = sh.sql(query, demo["warehouse"], engine="embedded", name="synth_7").collect()
    page = open_report(demo["folder"] / "report.html")
    visit(page, "Users")
    page.get_by_role("searchbox").fill("nobody")
    expect(page.locator("#matches")).to_have_text("Nobody here matches.")
    page.get_by_role("searchbox").fill(" @SYNTH_7")
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_contain_text("synth_7 ·")
    expect(page.locator(".card").first.locator("td.text")).to_have_text([f"#{tag}{reason}" for tag, reason in rows])
    assert len(rows) == 10


def test_markup_in_reasons_and_names_of_models_stays_text(demo, open_report, tmp_path):
    content = orjson.dumps(content_of(demo["folder"] / "report.html")).decode()
    for word in ("synth_", " day", "bll"):
        content = content.replace(word, word + MARKUP)
    (tmp_path / "report.html").write_text(render(orjson.loads(content)), encoding="utf-8")
    page = open_report(tmp_path / "report.html")
    assert all(MARKUP in visit(page, tab) for tab in ("Hashtags", "Users", "Models"))


def test_a_hundred_hostile_posts_and_no_other_results(cli, warehouse, open_report, tmp_path):
    names = [MARKUP, FORMULA, "__proto__", "אבג"]
    texts = [MARKUP, FORMULA, "x" * 10_000]
    posts = [post(n, f"u{n % 4}", n / 24, texts[n % 3], [MARKUP, FORMULA][: 1 + n % 2]) for n in range(100)]
    users = [{"user_id": f"u{n}", "user_name": name, "attributes": [("side", name)]} for n, name in enumerate(names)]
    warehouse.append(POSTS, warehouse.rows(POSTS, [*posts, post("after", "u0", 9, "a later post", ["late"])]))
    warehouse.append(USERS, warehouse.rows(USERS, users))
    place, path = ("--warehouse", warehouse.uri), tmp_path / "new" / "report.html"
    until = ("--until", (MONDAY + timedelta(days=7)).isoformat())

    status, printed = cli("trends", *place, *until, "--group-by", "Side")
    assert status == 0 and "none was tested for influence" in printed
    status, printed = cli("report", *place, *until, "--out", path)
    assert status == 0 and "no results of outlook, train-hcwmf, dimensions, recommend, evaluate" in printed
    assert "Testing for influence" not in printed and "a later post" not in path.read_text(encoding="utf-8")

    page = open_report(path, 360)
    shown = {tab: visit(page, tab) for tab in TABS}
    assert shown["Load"].count("Not run") == 5 and "no history" in shown["Trends"]
    assert all(MARKUP in shown[tab] and FORMULA in shown[tab] for tab in ("Trends", "Hashtags", "Users"))
    assert "x" * (LONGEST_TEXT - 1) + "…" in shown["Hashtags"] and "x" * LONGEST_TEXT not in shown["Hashtags"]
    assert "2021-03-01 00:00" in visit(page, "Hashtags")
    page.get_by_label("Time zone").select_option("America/St_Johns")
    expect(page.locator(".facts")).to_contain_text("2021-02-28 20:30")

    query = "SELECT hashtag, user_group, text FROM spread JOIN posts USING (post_id) WHERE post_id = '1' ORDER BY 1"
    _, printed = cli("sql", *place, "--output", "csv", query)
    assert list(csv.reader(io.StringIO(printed)))[1:3] == [[MARKUP, "'=1+1", "'=1+1"], ["'=1+1"] * 3]


def test_out_never_replaces_another_kind_of_file(tmp_path):
    (tmp_path / "tweets.csv").write_text("id,text\n")
    (tmp_path / "old.html").write_text(render({}), encoding="utf-8")
    assert destination(ReportSettings(out=str(tmp_path / "old.html"))).name == str(tmp_path / "old.html")
    for out, message in (("tweets.csv", "is not a report"), (".", "is a folder"), ("tweets.csv/a", "Cannot write")):
        with pytest.raises(sh.UserError, match=message):
            destination(ReportSettings(out=str(tmp_path / out)))


def test_curves_are_bounded_and_keep_the_peak_and_the_total():
    hours = np.arange(0, 100_000, 3)
    posts = np.where(hours == 60_000, 50, 1)
    window = busiest_window(hours, posts, posts)
    assert len(window) <= WINDOW_HOURS + 1 and [60_000 * HOUR, 50, 50] in window
    curve = cumulative(hours, posts, hours[0], hours[-1])
    assert len(curve) <= 200 and (curve[0], curve[-1]) == ([0, 0], [100_000 * HOUR, posts.sum()])
