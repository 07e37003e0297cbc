"""`networks`, the groups and drivers of `trends`, and `export`, on an archive whose answers are known."""

import csv
import io
import math
import random
from datetime import datetime, timedelta

import networkx as nx
import pyarrow.parquet as pq
import pytest

from spark_hashtags.cli.main import execute
from spark_hashtags.networks import communities
from spark_hashtags.networks import stage as networks
from spark_hashtags.trends import stage as trends
from tests import tables
from tests.ingest.test_cases import CASES

HOSTILE = '=cmd|"<b>&\x01]]>'
START = datetime.fromisoformat("2021-01-04")


def table(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def posts():
    """Even users post of the sea and odd ones of the hills. Users 1, 3 and 5 paste the same texts together."""
    draw, rows = random.Random(0), [("user", "date", "text")]

    def post(user, seconds, text):
        rows.append((f"user{user}", START + timedelta(seconds=seconds), text))

    for number in range(600):
        user = number % 24
        tags = draw.sample([f"#{('sea', 'hill')[user % 2]}{n}" for n in range(6)], 2)
        post(user, number * 6_007, f"note {number} {' '.join(tags)} @user{(user + 2 * draw.randint(1, 5)) % 24}")
    for number in range(9):
        for user, text in (
            (1, f"Vote now, day {number}"),
            (3, f"vote  NOW, day {number}"),
            (5, f"@user7 Vote now, day {number}"),
        ):
            post(user, number * 300_000 + user * 9, text)
    post(2, 50, "RT @user4: look #gull")
    post(4, 70, "mine #gull")
    for seconds in (80, 90):
        post(2, seconds, f"again {seconds} #gull")
    return table(rows)


USERS = table([("user_name", "side", "label")] + [(f"user{n}", ("coast", "inland")[n % 2], HOSTILE) for n in range(24)])


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    (folder / "posts.csv").write_text(posts())
    (folder / "users.csv").write_text(USERS)
    place = ["--warehouse", str(folder / "warehouse")]
    assert execute(["ingest", "--input", str(folder / "posts.csv"), "--users", str(folder / "users.csv"), *place]) == 0
    assert execute(["networks", *place]) == execute(["trends", "--group-by", "side", *place]) == 0
    return folder


@pytest.fixture
def known(folder, project):
    project.warehouse = folder / "warehouse"
    return project


def test_topics_are_the_hashtags_that_go_together(known):
    topics = known.rows("topics", "topic", "hashtag", "topic_name")
    assert len(topics) == 12 and len({(topic, hashtag[:-1]) for topic, hashtag, _ in topics}) == 2
    assert all(name.count(f"#{hashtag[:-1]}") == 3 for _, hashtag, name in topics)
    assert sum(posts for (posts,) in known.rows("topic_weeks", "posts")) == 600


def sides(project):
    return {(community, int(user[4:]) % 2) for user, community in project.rows("communities", "user_id", "community")}


def test_communities_are_the_two_camps(known):
    assert len(sides(known)) == 2 == len(dict(sides(known))) and len(known.rows("communities", "user_id")) == 24
    for community, hashtag in known.rows("community_hashtags", "community", "hashtag"):
        assert hashtag.startswith("hill") == dict(sides(known))[community]


def test_users_beyond_the_bound_join_the_nearest_community_and_trends_can_group_by_it(project, monkeypatch):
    monkeypatch.setattr(communities, "CLUSTERED_USERS", 16)
    project.save("posts.csv", posts())
    project.ingest()
    assert "#sea" in project.run("trends", "--group-by", "Community")
    assert len(sides(project)) == 2 and project.rows("communities", "clustered").count((False,)) == 8
    assert set(project.rows("spread", "user_id", "user_group")) == {
        (user, str(community)) for user, community in project.rows("communities", "user_id", "community")
    }
    project.run("erase", "--user", "user5")
    for name in ("coordination", "user_edges"):
        assert (rows := project.rows(name, "user_id", "other_id")) and not any("user5" in row for row in rows)


def test_later_posts_change_nothing(folder, project):
    late = [(f"user{n % 24}", START + timedelta(days=60, seconds=n), "so late #sea0 #hill0 @user1") for n in range(99)]
    project.save("posts.csv", posts() + table(late))
    project.ingest("--users", folder / "users.csv")
    until = tables.read(folder / "warehouse" / "topics")["as_of"][0].as_py()
    project.run("networks", "--until", until)
    project.run("trends", "--until", until, "--group-by", "side")
    names = [one.name for stage in (networks.STAGE, trends.STAGE) for one in stage.outputs]
    tables.assert_same_tables(project.warehouse, folder / "warehouse", names)


def test_a_newer_run_that_finds_nothing_hides_and_prunes_older_findings(project, tmp_path):
    def count(name):
        return int(project.run("sql", f"SELECT count(*) FROM {name}").split()[-1])

    project.save("posts.csv", posts())
    (tmp_path / "users.csv").write_text(USERS)
    project.ingest("--users", tmp_path / "users.csv")
    for until, within, column in (("2021-02-08", "60s", "side"), ("2021-02-15", "1s", "label")):
        project.run("networks", "--until", until, "--within", within)
        project.run("trends", "--until", until, "--group-by", column)
    assert count("coordination") and count("group_hashtags") and count("latest_topics")
    assert count("latest_coordination") == count("latest_group_hashtags") == 0
    project.run("maintain", "--keep", 2)
    assert project.cutoffs("coordination") == project.cutoffs("group_hashtags") == [("2021-02-08",)]
    project.run("maintain", "--keep", 1)
    assert project.cutoffs("coordination") == project.cutoffs("group_hashtags") == []
    assert project.cutoffs("topics") == project.cutoffs("spread") == [("2021-02-15",)]


def test_the_pasted_texts_are_coordination(known):
    rows = known.rows("coordination", "kind", "user_id", "other_id", "events", "account_group", "post_id")
    found, texts = [row for row in rows if row[4]], dict(known.rows("posts", "post_id", "text"))
    assert [row[:5] for row in found] == [("text", f"user{a}", f"user{b}", 9, 1) for a, b in ((1, 3), (1, 5), (3, 5))]
    assert texts[found[0][5]] == "Vote now, day 8"


def test_groups_and_drivers(known):
    rows = {
        row[:2]: row[2:] for row in known.rows("group_hashtags", "user_group", "hashtag", "users", "log_odds", "low")
    }
    rest = 23 / 2  # of the prior, for a hashtag with 2 users of 24
    log_odds = math.log(3 / (10 + rest) * (12 + rest))
    margin = 1.959964 * math.sqrt(1 / 3 + 1 / (10 + rest) + 1 + 1 / (12 + rest))
    assert rows["coast", "gull"] == pytest.approx((2, log_odds, log_odds - margin), abs=1e-5)
    assert rows["inland", "hill0"][2] > 0 and ("coast", "hill0") not in rows
    assert {
        row[1:] for row in known.rows("group_trending", "hashtag", "user_group", "active_users") if row[0] == "gull"
    } == {("coast", 12)}
    drivers = known.rows("hashtag_drivers", "hashtag", "role", "rank", "user_id", "posts", "share")
    assert [row[1:] for row in drivers if row[0] == "gull"] == [
        ("poster", 1, "user2", 3, 0.75),
        ("poster", 2, "user4", 1, 0.25),
        ("reposted", 1, "user4", 1, 1),
    ]
    assert ("gull", 1, 0.75, 1.6) in known.rows(
        "hashtag_concentration", "hashtag", "reposts", "top_share", "effective_users"
    )
    assert [row[1:] for row in known.rows("spread", "hashtag", "rank", "is_repost") if row[0] == "gull"] == [
        (1, True),
        (2, False),
    ]


@pytest.mark.parametrize(("ending", "read"), [("gexf", nx.read_gexf), ("GraphML", nx.read_graphml)])
def test_networkx_reads_each_network_back(known, tmp_path, ending, read):
    def exported(name):
        known.run("export", name, "--out", path := tmp_path / f"out.{ending}")
        return read(path)

    graph = exported("hashtags")
    assert sorted((*sorted(ends), weight) for *ends, weight in graph.edges(data="weight")) == known.rows(
        "hashtag_edges", "hashtag", "other_hashtag", "users"
    )
    assert graph.nodes["sea0"]["label"] == "#sea0" and graph.nodes["sea0"]["users"] == 12
    graph = exported("users")
    assert graph.number_of_edges() == len(known.rows("user_edges", "user_id"))
    assert (
        graph.nodes["user1"].items() >= {"side": "inland", "listed_label": HOSTILE.replace("\x01", "\\u0001")}.items()
    )
    graph = exported("interactions")
    assert graph.is_directed() and graph.size("weight") == 610 and graph.edges["user2", "user4"]["reposts"] == 1
    assert dict(exported("Coordination").degree(weight="weight")) == dict.fromkeys(("user1", "user3", "user5"), 18)


def test_a_query_is_exported_as_text_and_replaces_only_its_own_file(known, tmp_path):
    query, out = "SELECT user_id, attributes['label'] AS label, -1 AS n FROM users ORDER BY 1", tmp_path / "rows.csv"
    for _ in range(2):
        assert "Wrote 24 rows" in known.run("export", query, "--out", out)
        known.run("export", query, "--out", out.with_suffix(".parquet"))
    assert list(csv.reader(out.read_text().splitlines()))[:2] == [
        ["user_id", "label", "n"],
        ["user0", f"'{HOSTILE}", "-1"],
    ]
    assert pq.read_table(out.with_suffix(".parquet")).to_pylist()[0] == {"user_id": "user0", "label": HOSTILE, "n": -1}
    content = out.read_bytes()
    assert "has other columns" in known.run("export", "users", "--out", out, status=2)
    assert "Did you mean hashtags?" in known.run("export", "hashtag", "--out", out, status=2)
    assert "no table `post`" in known.run("export", "SELECT * FROM post", "--out", out, status=2)
    assert "ends in .gexf" in known.run("export", "users", "--out", tmp_path / "rows.xlsx", status=2)
    assert out.read_bytes() == content


def test_too_little_data_says_what_would_work(project, tmp_path):
    project.save("posts.csv", "user,date,text\na,2021-01-04,hello\nb,2021-01-04,hello\nc,2021-01-05,hi\n")
    project.ingest()
    assert "Run it." in project.run("export", "users", "--out", tmp_path / "out.gexf", status=2)
    printed = project.run("networks", status=2)
    assert all(words in printed for words in ("Topics need two", "Communities need 10", "Give --within 86400s"))
    assert "too small to have any" in project.run("trends", "--group-by", "community", status=2)
    assert "cannot be tested" in project.run("networks", "--within", "1d")


def test_one_link_with_different_trackers_is_one_item(project):
    project.run("ingest", "--input", CASES / "links-with-trackers.csv")
    project.run("networks")
    pairs = project.rows("coordination", "user_id", "other_id", "q_value")
    assert {user for *users, q_value in pairs if q_value <= 0.05 for user in users} == {f"utm{n}" for n in range(5)}


def test_a_swarm_of_declared_bots_is_marked_and_leads_no_week(project):
    project.run("ingest", "--input", CASES / "mastodon-bot-swarm.jsonl")
    project.run("trends")
    project.run("alerts")
    assert max(project.rows("trending", "week", "rank", "hashtag"), key=lambda row: (row[0], -row[1]))[2] == "storm"
    assert ("promo", True) in project.rows("surges", "hashtag", "staged")
