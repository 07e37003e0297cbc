import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests

from spark_hashtags.serve import answering, lists
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS
from spark_hashtags.warehouse.transaction import transaction
from tests.dimensions.archives import MONDAY, post
from tests.serving import client_of

OPEN = {"quotable": True, "indexable": True}
ROWS = [
    post(1, "1", 0, "green tea", ["tea"]) | OPEN,
    post(2, "2", 1, "=black tea", ["tea", "milk"]) | OPEN | {"language": "de"},
    post(3, "2", 2, "secret tea", ["tea"]) | {"quotable": False, "indexable": False},
    post(4, "1", 3, "coffee", []) | OPEN,
]
PEOPLE = [
    {"user_id": "1", "user_name": "SenSanders", "attributes": []},
    {"user_id": "2", "user_name": "rep2", "attributes": [("Full name", "Ada Lovelace")]},
]


def fill(warehouse):
    warehouse.append(POSTS, warehouse.rows(POSTS, ROWS))
    warehouse.append(USERS, warehouse.rows(USERS, PEOPLE))
    return warehouse.folder.local


@pytest.fixture(scope="module")
def client(spark, tmp_path_factory):
    with client_of(fill(Warehouse(spark, str(tmp_path_factory.mktemp("served") / "it's [a] *")))) as found:
        yield found


def ids(answer):
    assert answer["total"] == sum(one["posts"] for one in answer["timeline"])
    return [row["post_id"] for row in answer["posts"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"q": "", "hashtag": "", "user": "", "since": "", "until": ""}, ["4", "3", "2", "1"]),
        ({"q": "tea"}, ["2", "1"]),
        ({"q": "secret"}, []),
        ({"hashtag": "#TEA", "order": "oldest", "offset": 1, "limit": 1}, ["2"]),
        ({"user": "@sensanders"}, ["4", "1"]),
        ({"user": "nobody"}, []),
        ({"language": "German"}, ["2"]),
        ({"since": (MONDAY + timedelta(days=1)).isoformat(), "until": "2021-03-04"}, ["3", "2"]),
    ],
)
def test_posts_are_found(client, query, expected):
    assert ids(client.get("/api/posts", **query)) == expected


def test_a_post_that_may_not_be_quoted_shows_its_words_nowhere(client):
    asked = [
        client.answer("/api/posts", hashtag="tea"),
        client.answer("/api/posts", hashtag="tea", format="csv"),
        client.answer("/data/hashtag", name="tea"),
        client.answer("/data/compare", side=["user=1", "user=2"]),
    ]
    assert all(answer.ok and "secret" not in answer.text for answer in asked)
    rows = list(csv.DictReader(io.StringIO(asked[1].content.decode("utf-8-sig"))))
    assert [(row["user_name"], row["text"]) for row in rows][:2] == [("rep2", ""), ("rep2", "'=black tea")]


def test_the_authors_of_a_search_can_be_listed(client):
    assert [row["user_id"] for row in client.get("/data/list", list="users", q="coffee")["rows"]] == ["1"]


def test_an_unknown_group_is_refused(client):
    assert client.answer("/api/posts", group="d").status_code == 400


def test_near_matches(client):
    assert client.get("/data/user", name="Bernie Sanders")["accounts"] == ["1"]
    assert client.get("/data/user", name="lovelace, ada")["accounts"] == ["2"]
    assert client.get("/data/hashtag", name="mlik")["near"] == ["milk"]


def test_every_list_answers_before_any_job_has_run(client):
    for name, listing in lists.LISTS.items():
        found = client.get("/data/list", list=name, **({"hashtag": "tea"} if listing.of_hashtag else {}))
        assert found["total"] == len(found["rows"])
    assert [row["posts"] for row in client.get("/data/list", list="drivers", hashtag="tea")["rows"]] == [2, 1]
    for path in client.get("/api/openapi.json")["paths"]:
        assert client.answer(path).status_code in (200, 400)


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ({}, {"Authorization": None}, 401),
        ({}, {"Authorization": "Bearer wrong"}, 401),
        ({}, {"Host": "elsewhere.example"}, 400),
        ({}, {"Content-Length": "1000000"}, 413),
        ({"q": "x" * 20_000}, {}, 414),
        ({"q": "x" * 3_000}, {}, 400),
        ({"q": "x " * 51}, {}, 400),
        ({"q": "?!"}, {}, 400),
        ({"hastag": "tea"}, {}, 400),
        ({"limit": 10**6}, {}, 400),
        ({"since": "03/04/2021"}, {}, 400),
    ],
)
def test_refusals_say_why(client, query, headers, status):
    answer = client.answer("/api/posts", headers | {"Connection": "close"}, **query)
    assert (answer.status_code, list(answer.json())) == (status, ["error"])


def test_the_cookie_opens_the_empty_page_and_no_data(client):
    with requests.Session() as browser:
        browser.trust_env = False
        assert browser.get(client.server.origin).status_code == 401
        page = browser.get(client.server.link)
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert client.server.token not in page.headers["Set-Cookie"] + page.text
        assert browser.get(client.server.origin).ok
        assert browser.get(f"{client.server.origin}/api/posts").status_code == 401


def test_a_draft_gets_the_stored_models_hashtags(warehouse, cli):
    with client_of(fill(warehouse)) as client:
        assert client.answer("/api/suggestions", text="green").status_code == 400
        assert cli("suggest", "--warehouse", warehouse.uri, "green")[0] == 0
        found = client.get("/api/suggestions", text="green", user="@SenSanders")
        posted = client.session.post(f"{client.server.origin}/api/suggestions", json={"text": "green", "user": "1"})
    assert found["suggestions"][0]["hashtag"] == "tea"
    assert posted.json() == found
    assert "secret" not in posted.text


def test_a_slow_request_is_stopped(client, monkeypatch):
    monkeypatch.setattr(answering, "SECONDS", 0.1)
    monkeypatch.setitem(lists.LISTS, "slow", lists.Listing("SELECT sum(hash(range)) AS x FROM range(1e12::INT8)", "x"))
    assert client.answer("/data/list", list="slow").status_code == 503


def test_it_follows_finished_commits_and_forgets_erased_posts(warehouse, cli):
    with client_of(fill(warehouse)) as client, ThreadPoolExecutor(4) as pool:
        with transaction(warehouse, [POSTS]):
            warehouse.append(POSTS, warehouse.rows(POSTS, [post(5, "1", 4, "more tea", []) | OPEN]))
            assert ids(client.get("/api/posts", q="tea")) == ["2", "1"]
        assert ids(client.get("/api/posts", q="tea")) == ["5", "2", "1"]
        meanwhile = [pool.submit(client.get, "/data/hashtag", name="tea") for _ in range(12)]
        assert cli("erase", "--warehouse", warehouse.uri, "--user", "2")[0] == 0
        assert ids(client.get("/api/posts", q="tea")) == ["5", "1"]
        assert {one.result()["hashtags"][0]["posts"] for one in meanwhile} <= {1, 3}
        segments = client.server.app.state.follower.current().index.segments
        assert not any(len(segment._words.of("black")) for segment in segments)
