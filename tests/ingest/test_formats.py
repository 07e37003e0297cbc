import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spark_hashtags.ingest.records import Follow, ListedUser, Notice, Post
from tests.ingest.samples import (
    ANSWER,
    FILES,
    HEADER,
    IDS,
    LONG,
    MICROS,
    ORIGINAL,
    ROWS,
    TIMES,
    V1,
    entities,
    lines,
    skeet,
    table,
    v1,
    v2,
)


@pytest.mark.parametrize("name", FILES)
def test_every_format_tells_the_same_story(read_bytes, name):
    format_name, content = FILES[name]
    result = read_bytes(content)
    assert (result.report.formats, result.report.records) == ([format_name], 3)
    first, repost, answer = result.posts
    assert [post.created_at for post in result.posts] == MICROS
    assert (first.text, first.hashtags) == (LONG, ["café", "harbour"])
    assert (answer.text, answer.hashtags) == (ANSWER, ["soon"])
    if name != "bluesky":  # its repost events do not carry the original
        assert repost.text.endswith(LONG) and repost.hashtags == first.hashtags
    if name not in ("snap", "mastodon", "bluesky"):
        assert [post.post_id for post in result.posts] == IDS
    if name not in ("personal archive", "cheng-caverlee-lee", "bluesky"):
        assert [post.user_name.partition("@")[0] for post in result.posts] == ["Ann", "Bob", "Cy"]
    for post, kind in ((repost, "repost"), (answer, "reply")):
        ((found, user_id, user_name, _),) = post.interactions
        assert found == kind and (user_id == first.user_id or user_name == "ann")


def test_a_tweet_in_full(read_bytes):
    tags, counts = ["café", "harbour"], (5, 7, "en", [])
    assert read_bytes(lines(*(tweet | {"lang": "en"} for tweet in V1))).posts == [
        Post(IDS[0], "11", "Ann", MICROS[0], LONG, tags, [("mention", "33", "cy", None)], *counts),
        Post(IDS[1], "22", "Bob", MICROS[1], f"RT @Ann: {LONG}", tags, [("repost", "11", "ann", IDS[0])], *counts),
        Post(IDS[2], "33", "Cy", MICROS[2], ANSWER, ["soon"], [("reply", "11", "ann", IDS[0])], *counts),
    ]


def test_a_quote_is_an_edge_and_lends_no_hashtags(read_bytes):
    (post,) = read_bytes(lines(v1(1, "Bob", "Look", entities=entities(), quoted_status=ORIGINAL))).posts
    assert (post.hashtags, post.interactions) == ([], [("quote", "11", "ann", IDS[0])])


def test_an_opening_handle_is_a_mention_where_the_file_says_that_it_is_no_reply(read_bytes):
    tweets = v1(0, "Bob", "@Ann rocks"), v1(1, "Bob", "@Ann rocks", in_reply_to_status_id=None)
    assert [post.interactions[0][0] for post in read_bytes(lines(*tweets)).posts] == ["reply", "mention"]


def test_a_long_v2_post_comes_from_its_note(read_bytes):
    tweet = v2(0, "Ann", "Short #cu…", entities={"hashtags": [{"tag": "cu"}]}, note_tweet={"text": "Short #cut"})
    assert read_bytes(lines(tweet)).posts[0].hashtags == ["cut"]


@pytest.mark.parametrize(
    ("record", "deleted"),
    [
        ({"delete": {"status": {"id": 5, "user_id": 1}}}, "5"),
        ({"delete": {"favorite": {"tweet_id": 5}}}, None),
        ({"limit": {"track": 3}}, None),
        ({"data": {"delete": {"tweet": {"id": "5"}}}}, "5"),
        ({"meta": {"result_count": 0}}, None),
        ({"verb": "delete", "object": {"id": "tag:search.twitter.com,2005:5"}}, "5"),
        ({"tweet": {"id_str": "5", "full_text": "gone", "deleted_at": "today"}}, "5"),
        (skeet(0, "Ann", "like"), None),
        (skeet(0, "Ann") | {"commit": skeet(0, "Ann")["commit"] | {"operation": "delete"}}, "bluesky:did:plc:Ann/0"),
    ],
)
def test_notices(read_bytes, record, deleted):
    assert read_bytes(lines(record)).records == [Notice(deleted)]


def test_half_an_emoji_keeps_its_tweet(read_bytes):
    content = json.dumps(v1(0, "Ann", "cut \ud83d, whole \U0001f600, spelt \\ud83d"))
    assert read_bytes(content).posts[0].text == "cut \ufffd, whole \U0001f600, spelt \\ud83d"


def test_a_personal_archive_takes_its_author_from_account_js(read_path, tmp_path):
    (tmp_path / "tweets.js").write_text(FILES["personal archive"][1], encoding="utf-8")
    assert {post.user_id for post in read_path(tmp_path).posts} == {f"archive:{IDS[0]}"}
    (tmp_path / "account.js").write_text(
        'window.YTD.account.part0 = [{"account": {"accountId": "7", "username": "Di"}}]'
    )
    assert {post[1:3] for post in read_path(tmp_path).posts} == {("7", "Di")}


def test_parquet_flat_and_nested(read_bytes, read_path, tmp_path):
    columns = dict(zip(HEADER, zip(*ROWS, strict=True), strict=True))
    columns |= {"tweet_id": list(map(int, IDS)), "created_at": pa.array(TIMES, pa.timestamp("ns", "Asia/Tokyo"))}
    pq.write_table(pa.table(columns), tmp_path / "flat")
    pq.write_table(pa.Table.from_struct_array(pa.array(V1)), tmp_path / "nested")
    assert read_path(tmp_path / "flat").posts == read_bytes(FILES["csv"][1]).posts
    assert read_path(tmp_path / "nested").posts == read_bytes(lines(*V1)).posts


def test_columns_by_name_or_number(read_bytes):
    clean, odd = read_bytes(table(HEADER, *ROWS)).posts, table([*HEADER[:3], "Datum", "Inhalt"], *ROWS)
    assert read_bytes(odd).posts == clean
    assert read_bytes(odd, columns={"created_at": "datum", "text": "Inhalt"}).posts == clean
    assert "no column 'Inhal'" in read_bytes(odd, columns={"created_at": "datum", "text": "Inhal"}).report.skip_reason
    numbers = dict(zip(("post_id", "user_id", "user_name", "created_at", "text"), "12345", strict=True))
    assert read_bytes(odd, columns=numbers).posts == read_bytes(table(*ROWS), columns=numbers).posts == clean


@pytest.mark.parametrize(
    "content",
    ["follower_id,followed_id\n1,2\n3,4\n", "Target;Source\n2;1\n4;3\n", "# a graph\n1 2\n3 4\n", "1\t2\t9\n3\t4\t9\n"],
)
def test_follow_lists(read_bytes, content):
    assert read_bytes(content, "follows").records == [Follow("1", "2"), Follow("3", "4")]


def test_a_follow_list_with_an_unknown_header_is_not_guessed_at(read_bytes):
    assert "follower_id and followee_id" in read_bytes("left,right\n1,2\n", "follows").report.skip_reason
    assert "one column" in read_bytes("follower_id\n1\n", "follows").report.skip_reason
    assert read_bytes("@ann,bob\n", "follows").records == [Follow("ann", "bob")]


def test_users(read_bytes):
    result = read_bytes("User ID;Handle;Party\n1;@Ann;Green\n7.0E+17;Bob;\n", "users")
    assert result.report.notes == ["users with rounded ids are known by their names"]
    assert result.records == [
        ListedUser("1", "ann", [("Party", "Green")]),
        ListedUser(None, "bob", []),
    ]
