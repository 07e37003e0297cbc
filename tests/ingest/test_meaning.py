"""What records mean, in the variants that the case files do not show."""

import json

import pytest

from spark_hashtags.common.languages import language_of
from spark_hashtags.common.text_rules import find_links
from spark_hashtags.ingest.records import Follow, ListedUser, Notice
from tests.ingest.samples import HEADER, IDS, ISO, MICROS, ROWS, TOOT, V1, entities, lines, skeet, table, v1, v2

DID = "did:plc:abc"


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [("is_retweet", "True", "False"), ("retweet", "1", "0"), ("isRetweet", "t", "f"), ("post_type", "RETWEET", "")],
)
def test_a_column_that_flags_reposts_counts(read_bytes, column, yes, no):
    result = read_bytes(f"author,publish_date,content,{column}\na,2021-03-14,#x,{yes}\nb,2021-03-14,#x,{no}\n")
    assert [post.interactions for post in result.posts] == [[("repost", None, None, None)], []]


def test_a_column_of_counts_flags_nothing_and_a_reply_flag_decides(read_bytes):
    result = read_bytes("user,date,text,retweet,is_reply\na,2021-03-14,@b hi,1,yes\na,2021-03-15,@b rocks,7,no\n")
    assert [post.interactions for post in result.posts] == [[(kind, None, "b", None)] for kind in ("reply", "mention")]


@pytest.mark.parametrize("end", ["…", " ..."])
def test_a_stump_is_no_hashtag_and_no_mention_even_if_the_file_lists_it(read_bytes, end):
    cut = f"RT @Ann: #whole {'word ' * 22}#harb{end}"
    for tweet in (v1(0, "Bob", cut), v1(0, "Bob", cut, entities=entities(["whole", "harb"]))):
        result = read_bytes(lines(tweet))
        assert (result.posts[0].hashtags, result.report.cut_posts) == (["whole"], 1)
    assert read_bytes(lines(v1(0, "Bob", f"RT @Ann: so #short{end}"))).posts[0].hashtags == ["short"]


def test_the_newer_names_of_v2(read_bytes):
    original = v2(0, "Ann", "Short…", note_post={"text": "Long #whole"})
    repost = v2(1, "Bob", "RT @Ann: Short…", referenced_posts=[{"type": "reposted", "id": IDS[0]}])
    (post,) = read_bytes(lines({"data": [repost], "includes": {"posts": [original]}})).posts
    assert (post.text, post.hashtags, post.interactions[0][0]) == ("RT @Ann: Long #whole", ["whole"], "repost")


def test_an_edit_has_the_id_of_the_first_version(read_bytes):
    edits = (
        v2(1, "Ann", "new", edit_history_tweet_ids=IDS[:2]),
        v1(1, "Ann", "new", edit_history={"initial_tweet_id": IDS[0]}),
    )
    assert [(post.post_id, post.edited_at) for post in read_bytes(lines(*edits)).posts] == [(IDS[0], MICROS[1])] * 2


@pytest.mark.parametrize(
    ("record", "notice"),
    [
        (
            {"id": "5", "action": "delete", "created_at": ISO[0], "reason": "deleted"},
            Notice("5", "5", "deleted", "hide", lapses=True, subject_created_at=MICROS[0]),
        ),
        ({"id": "5", "action": "delete", "redacted_at": ISO[0], "reason": "scrub_geo"}, Notice()),
        ({"user_delete": {"id": 5, "timestamp_ms": "1"}}, Notice(None, "5", "deactivated", "hide")),
        (
            {"data": {"user_protect": {"user": {"id": "5"}, "event_at": ISO[0]}}},
            Notice(None, "5", "protected", "hide", MICROS[0]),
        ),
        (
            {"verb": "user_unsuspend", "object": {"id": "id:twitter.com:5"}, "timestampMs": ISO[0]},
            Notice(None, "5", "suspended", "show", MICROS[0]),
        ),
        ({"drop": {"status": {"id_str": "5"}, "timestamp_ms": "1"}}, Notice("5", None, "dropped", "hide")),
        ({"title": "Too Many Requests", "detail": "Slow down"}, Notice()),
        (
            {"did": DID, "time_us": 1, "account": {"active": False, "status": "deleted"}},
            Notice(None, f"bluesky:{DID}", "status", "remove"),
        ),
        ({"did": DID, "time_us": 1, "account": {"active": False}}, Notice(None, f"bluesky:{DID}", "status", "hide")),
        (
            {"id": 1, "type": "identity", "identity": {"did": DID, "status": "active", "handle": "a.test"}},
            Notice(None, f"bluesky:{DID}", "status", "show", user_name="a.test"),
        ),
    ],
)
def test_notices_of_accounts(read_bytes, record, notice):
    assert read_bytes(lines(record)).records == [notice]


def test_jetstreams_two_envelopes_agree(read_bytes):
    old = skeet(0, "Ann", text="Terns #birds") | {"time_us": MICROS[0]}
    payload = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": old["did"], "time": ISO[0]}
    new = {"$type": "message", "payload": payload | old["commit"]}
    first, second = read_bytes(lines(old, new)).posts
    assert first == second and first.hashtags == ["birds"]


def test_lists_take_dids_and_dotted_handles(read_bytes):
    assert read_bytes(f"follower_did,followee\n{DID},@Otto.example.org\n", "follows").records == [
        Follow(f"bluesky:{DID}", "Otto.example.org")
    ]
    assert read_bytes(f"did,handle\n{DID},handle.invalid\n", "users").records == [
        ListedUser(f"bluesky:{DID}", None, [])
    ]


@pytest.mark.parametrize("visibility", ["direct", "private", "list", "local", "limited"])
def test_private_toots_stay_out_by_default(read_bytes, visibility):
    content = lines(TOOT | {"visibility": visibility}, TOOT | {"visibility": "unlisted"})
    assert (len((result := read_bytes(content)).posts), result.report.notices) == (1, 1)
    assert len(read_bytes(content, include_private=True).posts) == 2


@pytest.mark.parametrize(("zone", "hour"), [("SE Asia Standard Time", 22), ("Pacific Daylight Time", 8)])
def test_the_zone_names_of_windows(read_bytes, zone, hour):
    content = table(["user", "created_at", "text"], ["a", f"2021-03-14 {hour}:09:26 {zone}", "x"])
    apart = table(["user", "date", "time", "timezone", "text"], ["a", "2021-03-14", f"{hour}:09:26", zone, "x"])
    assert [read_bytes(one).posts[0].created_at for one in (content, apart)] == [MICROS[0]] * 2


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_every_json_that_pandas_writes(read_bytes, orient):
    import pandas as pd

    assert (
        read_bytes(pd.DataFrame(ROWS, columns=HEADER).to_json(orient=orient)).posts
        == read_bytes(table(HEADER, *ROWS)).posts
    )


def test_a_refusal_names_all_that_is_missing_and_only_flags_that_can_be_followed(read_bytes):
    def refusal(content):
        return read_bytes(content).report.skip_reason

    assert "created_at=NAME --column user_name=NAME --column text=NAME (or --author" in refusal("wer,wann,was\na,b,c\n")
    assert "no column for a post's time" in refusal("user,text\na,b\n") and "--column" not in refusal(
        "user,text\na,b\n"
    )
    assert "--column created_at=NAME" in refusal("id,user,text,wann\n1,a,b,c\n")


def test_an_implausible_table_is_warned_of(read_bytes):
    rows = "".join(f"user{n},2021-03-14,#x,hello\n" for n in range(60))
    report = read_bytes("user,date,hashtags,Inhalt\n" + rows).report
    assert "every text is empty" in str(report.notes) and "an author of its own" in str(report.notes)
    assert report.layouts == ["user = 'user', created_at = 'date', hashtags = 'hashtags'. Left out: 'Inhalt'"]


def test_kept_columns_of_tables_and_of_json(read_bytes):
    (post,) = read_bytes("user,date,text,Like Count\na,2021-03-14,x,7\n", keep=["like_count"]).posts
    assert json.loads(post.extra) == {"like_count": "7"}
    assert json.loads(read_bytes(lines(V1[0]), keep=["user.followers_count"]).posts[0].extra) == {
        "user.followers_count": "5"
    }


@pytest.mark.parametrize(
    ("stated", "text", "language"),
    [
        ("pt-BR", "hello", "pt"),
        ("Russian", "", "ru"),
        ("in", "", "id"),
        ("und", "This is plainly written in English", None),
        ("NA", "Die Feier war wunderbar, und die Musik war so schön", "de"),
        (None, "RT @ann: Сегодня отличная погода https://t.co/x #sunny", "ru"),
        (None, "#only @names 🙂\x00", None),
    ],
)
def test_languages(stated, text, language):
    assert language_of(stated, text) == language


def test_links_are_the_files_or_else_whole_ones_in_the_text(read_bytes):
    stated = entities() | {"urls": [{"expanded_url": "https://example.org/a"}]}
    assert read_bytes(lines(v1(0, "Ann", "https://t.co/x", entities=stated))).posts[0].links == [
        "https://example.org/a"
    ]
    assert find_links("(see https://example.org/a?b=1), http://t.co/ab and http://t.co/c…") == [
        "https://example.org/a?b=1",
        "http://t.co/ab",
    ]
