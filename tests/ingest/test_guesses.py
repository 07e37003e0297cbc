"""Exports whose columns no list names, and the wrappers around records. All names and texts are invented."""

import io
import json
import shlex
import zipfile

import pytest

from spark_hashtags.ingest.records import Notice
from tests.ingest.samples import IDS, ISO, MICROS, TOOT, V1, lines, table

NAMES, TEXTS = ["mira_q", "otto77", "mira_q"], ["Boats are in #harbour", "A late one again #ferry", "Fog on the water"]
SECONDS = [micros // 10**6 for micros in MICROS]
LONG_IDS = ["7381000000000004417", "7381000000000104419", "7381000000000204423"]
LATER = ["2024-01-01T00:00:01Z", "2024-01-01T00:00:02Z", "2024-01-01T00:00:03Z"]
PAST = ["2015-01-01T00:00:01Z", "2016-01-01T00:00:02Z", "2015-01-01T00:00:01Z"]
BIOS = ["I like my boats", "A baker of bread", "I like my boats"]


def columns(**cells):
    return table(list(cells), *zip(*cells.values(), strict=True))


def each(build):
    return [build(n, NAMES[n], TEXTS[n]) for n in range(3)]


def youtube(n, name, text):
    comment = {"textDisplay": text, "textOriginal": text, "authorDisplayName": f"@{name}", "publishedAt": ISO[n]}
    comment |= {"authorChannelId": {"value": f"UC{name:_<22}"}, "updatedAt": LATER[n], "videoId": "dQ1"}
    inner = {"id": f"Ug{n}", "snippet": comment}
    return {"id": f"Ug{n}", "snippet": {"channelId": "UCvideo", "videoId": "dQ1", "topLevelComment": inner}}


def telegram(n, name, text):
    words, _, tag = text.partition("#")
    parts = [words, {"type": "hashtag", "text": f"#{tag}"}] if tag else text
    sender = {"from": name, "from_id": f"user{len(name)}{ord(name[0])}"}
    return {
        "id": n,
        "type": "message",
        "date": "2021-03-14T16:00:00",
        "date_unixtime": str(SECONDS[n]),
        "text": parts,
    } | sender


EXPORTS = {
    "tiktok research": columns(
        id=LONG_IDS, username=NAMES, create_time=SECONDS, video_description=TEXTS, region_code="ddd"
    ),
    "tiktok scraper": lines(
        *each(
            lambda n, name, text: {
                "id": LONG_IDS[n],
                "text": text,
                "createTimeISO": ISO[n],
                "authorMeta": {"name": name, "nickName": "M Q", "signature": BIOS[n]},
            }
        )
    ),
    "instagram": columns(
        shortcode="abc", owner_username=NAMES, taken_at=ISO, scraped_at=LATER, caption=TEXTS, biography=BIOS
    ),
    "youtube page": json.dumps({"kind": "youtube#commentThreadListResponse", "items": each(youtube)}, indent=1),
    "youtube videos": columns(
        video_id="abc", channel_title=NAMES, publish_time=ISO, title=TEXTS, tags=["x|y"] * 3, views="123"
    ),
    "telegram desktop": json.dumps(
        {"name": "Harbour", "type": "public_supergroup", "messages": each(telegram)}, indent=1
    ),
    "another language": columns(Nr="123", Verfasser=[f"@{name}" for name in NAMES], Erstellt=ISO, Beitrag=TEXTS),
    "a join": table(
        ["id", "created_at", "screen_name", "id", "created_at", "text"],
        *zip([71, 72, 71], PAST, NAMES, IDS, ISO, TEXTS, strict=True),
    ),
    "a join in pandas": columns(created_at_x=PAST, screen_name=NAMES, created_at_y=ISO, text=TEXTS),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_flag(read_bytes, name):
    result = read_bytes(EXPORTS[name], by_columns=True)
    assert [(post.created_at, post.text) for post in result.posts] == list(zip(MICROS, TEXTS, strict=True)), (
        result.report
    )
    assert [post.hashtags for post in result.posts] == [["harbour"], ["ferry"], []]
    first, second, third = (post.user_id for post in result.posts)
    assert first == third != second and len({post.post_id for post in result.posts}) == 3


@pytest.mark.parametrize(
    "content",
    [
        columns(screen_name="abc", created_at=ISO, description=TEXTS),
        columns(date=ISO, party=["red", "blue", "red"], text=TEXTS),
        columns(follower="abc", followee="bca", since=ISO),
    ],
    ids=["profiles", "no author", "follows"],
)
def test_other_tables_are_not_taken_for_posts(read_bytes, content):
    assert not read_bytes(content).records


def test_an_ambiguous_table_is_refused_once_with_a_command_that_works(project, cli):
    project.save(
        "a b.csv", columns(user=NAMES, **{"Erster": ISO, "Zweiter": LATER, "eins": TEXTS, "zwei": TEXTS[::-1]})
    )
    status, printed = cli("ingest", "--input", project.archive, "--warehouse", project.warehouse, "--timezone", "UTC")
    command = shlex.split(printed[printed.index("spark-hashtags ingest") :])
    assert status == 2 and "'zwei'" in printed and {"text=eins", "--timezone"} <= set(command)
    status, printed = cli(*command[1:])
    assert status == 0, printed
    assert len(project.rows("posts", "post_id")) == 3


@pytest.mark.parametrize(
    "cell",
    [
        *("a é", "#a, #É", "a|é", "{a,é}", "['a', 'é']", "[u'a', u'\\u00e9']", 'c("a", "é")', "['a' 'é']", "#a#é"),
        *(json.dumps([{key: "a", "url": "x"}, {key: "é", "indices": [1, 2]}]) for key in ("text", "tag", "name")),
        "[Tag(name='a', url='x'), Tag(name='é', url='y')]",
    ],
)
def test_a_cell_of_hashtags_in_any_notation_wins_over_the_text(read_bytes, cell):
    (post,) = read_bytes(columns(user="a", date=ISO[:1], text=["#other"], hashtags=[cell])).posts
    assert post.hashtags == ["a", "é"]


def test_a_column_that_refers_to_another_row_is_an_edge(read_bytes):
    references = {"parent_id": ["", IDS[0], "nan"], "retweet_of_id": ["NA", "", IDS[0]]}
    result = read_bytes(columns(tweet_id=IDS, user=NAMES, date=ISO, text=TEXTS, **references))
    assert [post.interactions for post in result.posts] == [
        [],
        *([(kind, None, None, IDS[0])] for kind in ("reply", "repost")),
    ]


def test_a_stream_of_server_sent_events_says_what_its_frames_do(read_bytes):
    edited = TOOT | {"id": "7", "edited_at": ISO[1]}
    events = [
        ("update", json.dumps(TOOT)),
        ("status.update", json.dumps(edited)),
        ("delete", "7"),
        ("filters_changed", ""),
    ]
    stream = ":)\n" + "".join(f"event: {event}\ndata: {data}\n\n:thump\n" for event, data in events)
    frames = read_bytes(lines(*({"stream": ["public"], "event": event, "payload": data} for event, data in events)))
    assert read_bytes(stream).records == frames.records and frames.records[2:] == [
        Notice(frames.posts[1].alias_id),
        Notice(),
    ]


def test_what_client_libraries_dump(read_bytes):
    assert read_bytes(lines({"_api": None, "_json": V1[0]})).posts == read_bytes(lines(V1[0])).posts
    author = {"did": "did:plc:a", "handle": "a.test", "labels": [{"val": "!no-unauthenticated"}]}
    view = {
        "uri": "at://did:plc:a/app.bsky.feed.post/1",
        "author": author,
        "record": {"text": "#x", "created_at": ISO[0]},
    }
    (post,) = read_bytes(lines({"post": view, "reason": None})).posts
    assert (post.created_at, post.hashtags, post.quotable, post.indexable) == (MICROS[0], ["x"], False, False)


def test_a_mastodon_account_is_one_user_on_every_server(read_bytes):
    account = {"url": "https://social.example.org/@ann", "uri": "https://social.example.org/users/ann"}
    result = read_bytes(lines(*(TOOT | {"account": account | {"acct": name}} for name in ("ann", "ann@example.org"))))
    assert len({post.user_id for post in result.posts}) == 1


@pytest.mark.parametrize(
    ("status", "account", "is_stored", "is_shown"),
    [
        ({"visibility": "public"}, {"indexable": True, "noindex": False}, True, True),
        ({"visibility": "unlisted"}, {}, True, False),
        ({}, {"noindex": True}, True, False),
        ({}, {"indexable": False}, True, False),
        ({"local_only": True}, {}, False, False),
    ],
)
def test_who_may_see_a_status_and_its_boost(read_bytes, status, account, is_stored, is_shown):
    toot = TOOT | status | {"account": TOOT["account"] | account}
    assert bool(read_bytes(lines(toot)).posts) == is_stored
    posts = read_bytes(lines(toot, TOOT | {"reblog": toot}), include_private=True).posts
    assert [(post.quotable, post.indexable) for post in posts] == [(is_shown, is_shown)] * 2


def test_a_protected_tweet_stays_out(read_bytes):
    content = lines(V1[0] | {"user": V1[0]["user"] | {"protected": True}})
    assert read_bytes(content).records == [Notice()]
    assert not read_bytes(content, include_private=True).posts[0].quotable


def workbook(*sheets):
    """The least that makes an xlsx file, from sheets that are lists of rows."""
    numbers = range(1, len(sheets) + 1)
    entries = "".join(f'<sheet name="Sheet{n}" sheetId="{n}" r:id="r{n}"/>' for n in numbers)
    relation = '<Relationship Id="r{}" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}" '
    links = "".join(relation.format(n, "worksheet") + f'Target="worksheets/sheet{n}.xml"/>' for n in numbers)
    root = relation.format(0, "officeDocument") + 'Target="xl/workbook.xml"/>'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr("[Content_Types].xml", "<Types/>")
        file.writestr("_rels/.rels", f"<Relationships>{root}</Relationships>")
        file.writestr("xl/workbook.xml", f"<workbook><sheets>{entries}</sheets></workbook>")
        file.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        for n, rows in zip(numbers, sheets, strict=True):
            cells = ("".join(f'<c t="inlineStr"><is><t>{cell}</t></is></c>' for cell in row) for row in rows)
            body = "".join(f"<row>{row}</row>" for row in cells)
            file.writestr(f"xl/worksheets/sheet{n}.xml", f"<worksheet><sheetData>{body}</sheetData></worksheet>")
    return content.getvalue()


@pytest.mark.parametrize("header", [["user", "created_at", "text"], ["Poster handle", "Wann", "Inhalt"]])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("by_columns", [False, True])
def test_a_sheet_of_notes_is_left_out(read_bytes, header, order, by_columns):
    sheets = [[["Exported on Monday"]], [header, *zip(NAMES, ISO, TEXTS, strict=True)]]
    posts = read_bytes(workbook(*sheets[::order]), by_columns=by_columns).posts
    assert [(post.user_id, post.text) for post in posts] == list(zip(NAMES, TEXTS, strict=True))
