"""Reading a table by columns gives what reading it by rows does: the same posts, rejects, counts and notes."""

import io
from dataclasses import asdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_hashtags.ingest.parse.tabular import delimited
from tests.ingest.samples import CLASSIC, FILES, IDS, ISO, PLAIN, TIMES, table

PIECES = [
    *("#tag", "#Tag", "#a_1", "#12", "#", "##x", "#é", "é", "＃x", "#" + "long" * 20, "@ann", "@Bob_1", "@", "＠x"),
    *("@" + "x" * 21, "RT ", "RT", "rt:", "https://t.co/Ab1", "http://t.co/", "https://example.org/a#b", "://", "/"),
    *("pic.twitter.com/x", "x.org/", "&amp;", "&lt;", "&", "…", " ...", "’", "\u200d", "\ufe0f", "😀", "\u20e3", "$A"),
    *(" ", " ", " ", " ", "\n", "\r", "\r\n", "\xa0", ",", '"', ":", ".", "!", "_", "word", "word " * 23, "NA", "b'x'"),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)
CELLS = {
    "tweet_id": [*IDS, "7", "007", "", "NA", "x12", "1.37E+18", "9" * 19, "a-b", "at://did:plc:a/app.bsky.feed.post/1"],
    "id": [*IDS, "7", "12345678", "", " 5"],
    "user_id": ["11", "22", "", "NA", "Cy", "did:plc:a", "1.2E+17"],
    "screen_name": ["Ann", "@Bob", "Ann A.", "a.bsky.social", ""],
    "user": ["11", "Ann", "{'id': 5, 'username': 'di'}"],
    "created_at": [
        *(CLASSIC + ISO + PLAIN) * 2,
        *("2021-03-14 02:30:00", "2021-11-07 01:30:00", "2021-02-30 10:00:00", "Tue Feb 30 10:00:00 +0000 2021"),
        *(
            "2021-06-01 10:00:00.123456+00:00",
            "2021-06-01T10:00:00+02:00",
            "14/03/2021 10:00",
            "1615734566",
            "",
            "soon",
        ),
        "1970-01-01 00:00:00",
    ],
    "lang": ["en", "en", "pt-BR", "und", ""],
    "followers": ["5", "1,200", "", "many"],
    "is_retweet": ["True", "False", "False", ""],
    "post_type": ["", "", "RETWEET", "quote", "reply"],
    "in_reply_to_screen_name": ["", "", "NA", "Ann"],
    "hashtags": ["", "[]", "['Tag', 'b']", "x y"],
    "urls": ["", "['https://example.org/a']"],
    "retweet_text": ["", "", "the #original"],
    "visibility": ["public", "public", "unlisted", "direct"],
    "caption": ["#a#b"],
}
NEEDED = [["created_at"], ["user_id", "screen_name", "user"]]


def outcome(result):
    report = asdict(result.report)
    return sorted(map(repr, result.records)), report | {"notes": sorted(report["notes"]), "first_reject": None}


@st.composite
def tables(draw):
    names = [draw(st.sampled_from(options)) for options in NEEDED] + draw(
        st.lists(st.sampled_from(list(CELLS)), max_size=4)
    )
    names = draw(st.permutations([*dict.fromkeys(names), "text"]))
    row = st.tuples(*(TEXTS if name == "text" else st.sampled_from(CELLS[name]) for name in names))
    return names, draw(st.lists(row, min_size=1, max_size=6))


@settings(max_examples=200)
@given(found=tables(), zone=st.sampled_from([None, "America/New_York"]), data=st.data())
def test_delimited_text(read_bytes, found, zone, data):
    names, rows = found
    content = bytearray(table(names, *rows, lineterminator=data.draw(st.sampled_from(["\n", "\r\n"]))).encode())
    for junk in data.draw(
        st.lists(st.sampled_from([b'"', b",", b"\n", b" ", b"\xff", table(names).encode()]), max_size=2)
    ):
        at = data.draw(st.integers(content.index(b"\n") + 1, len(content)))
        content[at:at] = junk
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_ROWS_AFTER_SHORT_BLOCK", 0)
        by_columns = read_bytes(bytes(content), by_columns=True, timezone=zone)
    by_rows = read_bytes(bytes(content), timezone=zone)
    assert by_columns.report.error == by_rows.report.error
    assert by_rows.report.error or outcome(by_columns) == outcome(by_rows)


@settings(max_examples=100)
@given(texts=st.lists(TEXTS, min_size=20, max_size=20), zone=st.sampled_from([None, "UTC"]))
def test_typed_columns_and_any_text(read_bytes, texts, zone):
    columns = {
        "tweet_id": list(map(int, IDS)),
        "user": [11, 22, 33],
        "created_at": pa.array(TIMES, pa.timestamp("ns", zone)),
    }
    rows = pa.table(columns | {"lang": ["en"] * 3}).take([n % 3 for n in range(20)])
    pq.write_table(rows.append_column("text", pa.array(texts, pa.large_string())), file := io.BytesIO())
    by_columns = read_bytes(file.getvalue(), by_columns=True)
    assert by_columns.batched and outcome(by_columns) == outcome(read_bytes(file.getvalue()))


@pytest.mark.parametrize("name", ["csv", "twitteR", "sentiment140"])
def test_an_ordinary_table_is_read_by_columns_whole(read_bytes, name):
    result = read_bytes(FILES[name][1], by_columns=True)
    assert result.batched == 3 and result.posts == read_bytes(FILES[name][1]).posts


def test_real_tables(shared_data, read_path):
    for path in [
        *sorted((shared_data / "congress" / "tweets").iterdir())[:3],
        *(shared_data / "exports-2").glob("[bct]*.csv"),
    ]:
        by_columns = read_path(path, by_columns=True)
        assert by_columns.batched > by_columns.report.posts / 2 and outcome(by_columns) == outcome(read_path(path))
