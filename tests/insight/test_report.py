import csv
import io
import re
import shlex
from datetime import timedelta
from xml.etree import ElementTree

import numpy as np
import orjson
import pytest
from axe_playwright_python.base import AXE_SCRIPT
from matplotlib.image import imread
from playwright.sync_api import expect

import spark_hashtags as sh
from spark_hashtags.report.curves import HOUR, WINDOW_HOURS, around_peak, chart_hours, cumulative
from spark_hashtags.report.page import render
from spark_hashtags.report.settings import ReportSettings
from spark_hashtags.report.users import within_budget
from spark_hashtags.report.values import LONGEST_TEXT
from spark_hashtags.report.writing import destination
from spark_hashtags.synthetic.words import user_name
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from tests.dimensions.archives import MONDAY, post
from tests.reports import content_of

TABS = (
    "Overview Trends Outlook Hashtags Users Groups Topics Communities Coordination Models Papers Load Methods".split()
)
MARKUP = "</script><img src=x onerror=alert(1)><!-- $data"
FORMULA = "=1+1"


def drawn(page):
    """The text of a page, once it is drawn and found to be sound."""
    expect(page.locator(".plot:not(:has(svg .role-mark))")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.locator("main img, main script").count() == 0
    assert page.locator("main [d*=NaN], main [transform*=NaN], td:not(:visible)").count() == 0
    text = page.locator("main").inner_text()
    assert not re.search(r"\b(undefined|NaN|null|Infinity|false(?! discovery))\b|\[object", text)
    return text


def visit(page, tab):
    page.get_by_role("navigation").get_by_text(tab).click()
    expect(page.locator("[aria-current=page]")).to_have_text(tab)
    return drawn(page)


def follow(page, address):
    page.evaluate(
        "to => new Promise(done => { addEventListener('hashchange', () => done()); location.hash = to; })", address
    )
    return drawn(page)


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def saved(place, button):
    with place.page.expect_download() as download:
        place.get_by_role("button", name=button).first.click()
    return download.value.path().read_bytes()


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def svg_texts(content):
    return {node.text for node in ElementTree.fromstring(content).iter() if node.text}


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_every_page_is_drawn_offline_and_is_accessible(demo, open_report, width, scheme):
    page, shown = open_report(demo["folder"] / "report.html", width), {}
    page.emulate_media(color_scheme=scheme)
    expect(page.locator("header")).to_contain_text("synthetic data")
    page.evaluate(AXE_SCRIPT)
    for tab in TABS:
        shown[tab] = visit(page, tab)
        faults = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
        assert [
            (one["id"], one["nodes"][0]["html"]) for one in faults if one["impact"] in ("serious", "critical")
        ] == []
        assert page.locator(".card:not(:has(.lead, .absent))").count() == 0
    assert "6,000 posts by 120 users" in shown["Overview"] and "Not run" not in shown["Load"]
    assert "Yes: 12 accounts, in 1 group" in shown["Coordination"] and "Spread by community" in shown["Hashtags"]
    assert "bll (rule)" in shown["Models"] and "Can the ranker's chances be believed?" in shown["Models"]
    assert f"evaluate --warehouse {demo['warehouse']} --study horizon" in shown["Papers"]


def test_charts_and_tables_are_saved_and_read_by_key(demo, open_report):
    page = open_report(demo["folder"] / "report.html", 360)
    drawn(page)
    volume = card(page, "Posts each week")
    header, *rows = csv_rows(saved(volume, "Save chart as CSV"))
    assert header[:3] == ["series", "date", "posts"] and sum(int(row[2]) for row in rows) == 6_000
    picture = saved(volume, "Save chart as SVG")
    assert {"Posts each week", "posts"} <= svg_texts(picture) and b"var(" not in picture
    pixels = imread(io.BytesIO(saved(volume, "Save chart as PNG")))
    assert pixels.shape[1] == 2_160 and (pixels[..., 2] - pixels[..., 0] > 0.5).sum() > 5_000  # of the blue line

    volume.locator(".plot").press("End")
    expect(volume.locator(".readout")).to_have_text(f"{rows[-1][1]} · posts: {int(rows[-1][2]):,}")
    volume.get_by_role("button", name="Zoom in").click()
    volume.locator(".plot").press("Home")
    expect(volume.locator(".readout")).to_contain_text(rows[4][1])
    volume.locator(".plot").tap(position={"x": volume.locator(".plot").bounding_box()["width"] - 10, "y": 100})
    expect(volume.locator(".readout")).to_contain_text(rows[9][1])

    visit(page, "Trends")
    query = "SELECT hashtag, users FROM latest_trending WHERE week = '2021-04-05' AND rank <= 15 ORDER BY rank"
    expected = [(f"#{tag}", str(users)) for tag, users in sh.sql(query, demo["warehouse"], engine="embedded").collect()]
    assert [(row[0], row[2]) for row in csv_rows(saved(page.locator("main"), "Save table"))[1:]] == expected


def test_menus_keep_focus_and_survive_reload_and_back(demo, open_report):
    page = open_report(demo["folder"] / "report.html", 360)
    for tab in ("Trends", "Hashtags", "Groups", "Topics", "Communities", "Models"):
        visit(page, tab)
        for menu in page.locator("main select").all():
            start, count = menu.evaluate("menu => [menu.selectedIndex, menu.length]")
            key, step = ("ArrowDown", 1) if start < count - 1 else ("ArrowUp", -1)
            menu.focus()
            for place, press in ((start + step, key), (start, "ArrowUp" if step == 1 else "ArrowDown")):
                page.keyboard.press(press)
                page.wait_for_timeout(30)
                expect(menu).to_be_focused()
                expect(menu).to_have_js_property("selectedIndex", place)
    page.get_by_label("Time zone").select_option("Asia/Tokyo")
    page.get_by_label("metric").first.select_option("recall@20")
    drawn(page)
    page.evaluate("scrollTo(0, 400)")
    page.wait_for_timeout(300)
    for leave in (page.reload, lambda: (follow(page, "#load"), page.go_back())):
        leave()
        expect(page.get_by_label("metric").first).to_have_value("recall@20")
        expect(page.get_by_label("Time zone")).to_have_value("Asia/Tokyo")
        expect(page.locator("html")).to_have_js_property("scrollTop", 400)


def test_addresses_and_searches_show_what_was_asked_for(demo, open_report):
    query = """
        SELECT hashtag, reason FROM latest_recommendations JOIN users USING (user_id)
        WHERE user_name = :name AND scope = 'any' AND rank <= 10 ORDER BY rank"""
    rows = sh.sql(query, demo["warehouse"], engine="embedded", name=(name := user_name(7))).collect()
    page = open_report(demo["folder"] / "report.html")
    follow(page, f"#users/@{name.upper()}")
    expect(page.locator(".card").first.locator("td.text")).to_have_text([f"#{tag}{reason}" for tag, reason in rows])
    assert len(rows) == 10 and "No author has exactly" in follow(page, "#users/SenSanders")
    page.get_by_role("searchbox").fill(" ".join(reversed(name.split("_"))))
    page.keyboard.press("Enter")
    expect(page.locator("#person")).to_contain_text(f"{name} ·")

    assert "#gardenlife\n" in follow(page, "#hashtags/GardenLife")
    assert "no page for it" in follow(page, "#hashtags/BuildBackBetter")
    page.get_by_role("searchbox").fill("#kite day")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("#kiteday")
    assert "--hashtag=kiteday" in drawn(page)
    assert "No such page" in follow(page, "#nowhere") and "no trends for 1999" in follow(page, "#trends/1999")


def test_an_outlook_below_the_forecast_of_a_burst_says_so(demo, open_report, tmp_path):
    content = content_of(demo["folder"] / "report.html")
    known = {row["hashtag"] for row in content["outlook"]["largest"]}
    calm, bursting = [page for page in content["hashtags"] if page["forecast"] and page["hashtag"] in known][:2]
    calm["forecast"]["reach"][0]["posters"], bursting["forecast"]["reach"][0]["posters"] = 0, 5_000
    (tmp_path / "report.html").write_text(render(content), encoding="utf-8")
    page = open_report(tmp_path / "report.html")
    assert "expects about 5,000 in 24 hours" in follow(page, f"#hashtags/{bursting['hashtag']}")
    assert "too few" not in follow(page, f"#hashtags/{calm['hashtag']}").split("Hour by hour")[0]


def test_verdicts_follow_the_measures_direction_and_pass_over_a_leak(demo, open_report, tmp_path):
    content = content_of(demo["folder"] / "report.html")

    def figure(model, metric, value, **setting):
        interval = {"value": value, "low": value - 0.02, "high": value + 0.02}
        return {"as_of": content["as_of"], "model": model, "metric": metric, "setting": setting, "cases": 50} | interval

    hidden = {"varied": "hidden", "hidden_percent": "30"}
    errors = [("hcwmf", 0.1, {"g_from": "all"}), ("hcwmf", 0.6, {"g_from": "training"}), ("random", 0.7, {})]
    changes = {"calendar": -0.1, "adopters": 0.1, "dimensions": -0.01}
    content["studies"] = {
        "hcwmf": [figure(model, "rmse_ones", value, **hidden, **more) for model, value, more in errors],
        "outlook-ablation": [figure("outlook", "error added", value, family=name) for name, value in changes.items()],
        "ablation": [figure("hazard", "average_precision added", 0.01)],
    }
    (tmp_path / "report.html").write_text(render(content), encoding="utf-8")
    page = open_report(tmp_path / "report.html")
    assert "hcwmf without the leak does best: its RMSE is 0.6, against 0.7" in visit(page, "Papers")
    shown = visit(page, "Models")
    assert "“calendar” helps by more than chance" in shown and "factors make no clear difference" in shown


def test_markup_in_reasons_and_names_stays_text(demo, open_report, tmp_path):
    content = orjson.dumps(content_of(demo["folder"] / "report.html")).decode()
    for word in ("_otter", "_magpie", "life", " day", "bll", "gardeners", "bypass"):
        content = content.replace(word, word + MARKUP)
    content = orjson.loads(content)
    content["load"]["hashtags"] += 1  # so that a missing one gets a command
    (tmp_path / "report.html").write_text(render(content), encoding="utf-8")
    page = open_report(tmp_path / "report.html")
    assert all(
        MARKUP in visit(page, tab) for tab in ("Hashtags", "Users", "Models", "Groups", "Coordination", "Topics")
    )
    follow(page, "#hashtags/it's $(id)")
    *_, out, hashtag = shlex.split(page.locator(".command").inner_text())
    assert out.startswith("--out=") and out.endswith("demo/report.html") and hashtag == "--hashtag=it's $(id)"


def test_a_hundred_hostile_posts_and_no_other_results(cli, warehouse, open_report, tmp_path):
    names = [MARKUP, FORMULA, "__proto__", "אבג"]
    texts = [MARKUP, FORMULA, "x" * 10_000]
    posts = [post(n, f"u{n % 4}", n / 24, texts[n % 3], [MARKUP, FORMULA][: 1 + n % 2]) for n in range(100)]
    users = [{"user_id": f"u{n}", "user_name": name, "attributes": [("side", name)]} for n, name in enumerate(names)]
    posts[1]["is_repost"] = posts[3]["is_repost"] = True  # so that u1 reposts the second hashtag before writing it
    warehouse.append(POSTS, warehouse.rows(POSTS, [*posts, post("after", "u0", 9, "a later post", ["late"])]))
    warehouse.append(USERS, warehouse.rows(USERS, users))
    place, path = ("--warehouse", warehouse.uri), tmp_path / "new" / "report.html"
    until = ("--until", (MONDAY + timedelta(days=7)).isoformat())

    status, printed = cli("trends", *place, *until, "--group-by", "Side")
    assert status == 0 and "none was tested for influence" in printed
    status, printed = cli("report", *place, *until, "--out", path)
    assert status == 0 and "no results of alerts, outlook, train-hcwmf, dimensions, recommend, networks" in printed
    assert "Testing for influence" not in printed and "a later post" not in path.read_text(encoding="utf-8")

    page = open_report(path, 360)
    shown = {tab: visit(page, tab) for tab in TABS}
    assert shown["Load"].count("Not run") == 7 and "no history" in shown["Trends"]
    assert all(MARKUP in shown[tab] and FORMULA in shown[tab] for tab in ("Trends", "Hashtags", "Users"))
    assert "x" * (LONGEST_TEXT - 1) + "…" in shown["Hashtags"] and "x" * LONGEST_TEXT not in shown["Hashtags"]
    visit(page, "Trends")
    assert f"#{FORMULA}" in (row[0] for row in csv_rows(saved(page.locator("main"), "Save table")))
    assert "2021-03-01 00:00" in visit(page, "Hashtags")
    assert svg_texts(saved(card(page, "Spread by"), "as SVG")) >= {FORMULA, "__proto__", "אבג"}
    assert {row[0] for row in csv_rows(saved(card(page, "Spread by"), "as CSV"))[1:]} == {*names} - {FORMULA} | {
        "'=1+1"
    }
    assert "'=1+1" in (row[0] for row in csv_rows(saved(card(page, "Who drives it"), "Save table")))
    page.get_by_label("Time zone").select_option("America/St_Johns")
    expect(card(page, "Who started it")).to_contain_text("2021-02-28 20:30")

    assert f"{FORMULA} was the first here to write it, at 2021-03-01 01:30" in follow(page, f"#hashtags/{FORMULA}")

    query = "SELECT hashtag, user_group, text FROM spread JOIN posts USING (post_id) WHERE post_id = '1' ORDER BY 1"
    _, printed = cli("sql", *place, "--output", "csv", query)
    assert list(csv.reader(io.StringIO(printed)))[1:3] == [[MARKUP, "'=1+1", "'=1+1"], ["'=1+1"] * 3]


def test_a_column_computed_after_a_sort_is_caught(spark):
    rows = spark.range(3).orderBy("id").limit(2)
    assert rows.select("id").toArrow().to_pylist() == [{"id": 0}, {"id": 1}]
    with pytest.raises(AssertionError, match="Sort after"):
        rows.select(rows.id + 1).toArrow()


@pytest.mark.parametrize(("most", "length", "cut_at"), [(61, 10, None), (60, 9, 9), (31, 5, 5), (0, 3, 3)])
def test_users_lists_are_cut_to_keep_the_pages_few(most, length, cut_at):
    def person(name, length):
        lists = [[scope, f"{name}{scope}{n}", 0.5, ""] for scope in ("any", "new") for n in range(length)]
        return {"hashtags": [[f"{name}{n}", 1] for n in range(length)], "lists": lists}

    found = within_budget({"people": [person(name, 10) for name in "ab"]}, {"other"}, most)
    assert found == {"people": [person(name, length) for name in "ab"], "cut_at": cut_at}


def test_out_never_replaces_another_kind_of_file(tmp_path):
    (tmp_path / "tweets.csv").write_text("id,text\n")
    (tmp_path / "old.html").write_text(render({}), encoding="utf-8")
    assert destination(ReportSettings(out=str(tmp_path / "old.html"))).name == str(tmp_path / "old.html")
    for out, message in (("tweets.csv", "is not a report"), (".", "is a folder"), ("tweets.csv/a", "Cannot write")):
        with pytest.raises(sh.UserError, match=message):
            destination(ReportSettings(out=str(tmp_path / out)))


def test_curves_are_bounded_and_keep_the_peak_and_the_total():
    hours = np.arange(0, 100_000, 3)
    posts = np.where(hours == 60_000, 50, np.where(hours < 1_000, 9, 1))  # the busiest two weeks lack the peak
    window = around_peak(hours, posts, posts)
    assert len(window) <= WINDOW_HOURS + 1 and [60_000 * HOUR, 50, 50] in window
    curve = cumulative(hours, posts, chart_hours(hours, posts))
    assert len(curve) <= 300 and (curve[0], curve[-1]) == ([0, 0], [100_000 * HOUR, posts.sum()])
