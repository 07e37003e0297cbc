"""One damaged record never changes or removes another, unless the report says how much was not read."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ingest.samples import entities, table, v1

COUNT = 12
TEXTS = [
    "plain #a",
    "with, commas, in it #b",
    'a "quoted" word',
    "two\nlines, here",
    'ends in a quote"',
    "meet at 10:00",
]
TWEETS = [
    v1(0, "Bob", f"{n} {TEXTS[n % 6]}", entities=entities(["a"], ["Ann"])) | {"id_str": str(10**9 + n)}
    for n in range(COUNT)
]
ROWS = [
    {"tweet_id": 10**9 + n, "user": f"user{n}", "date": f"2021-03-14 10:{n:02}:00", "text": f"{n} {TEXTS[n % 6]}"}
    for n in range(COUNT)
]
JUNK = st.sampled_from(["", '"', ",", "{", "}", "[", "]", "\\", ":", "\n", "x"])


def as_table(order):
    return table(order), [table([row[name] for name in order]) for row in ROWS], "", ""


def indented(tweet):
    return "  " + json.dumps(tweet, indent=2).replace("\n", "\n  ")


# The opening, each record, what parts them, and the ending.
LAYOUTS = {
    "lines": ("", list(map(json.dumps, TWEETS)), "\n", "\n"),
    "array": ("[", list(map(json.dumps, TWEETS)), ", ", "]"),
    "indented array": ("[\n", list(map(indented, TWEETS)), ",\n", "\n]"),
    "text last": as_table(["tweet_id", "user", "date", "text"]),
    "text before time": as_table(["tweet_id", "text", "user", "date"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=300)
@given(data=st.data())
def test_the_other_records_are_read_as_they_were(read_bytes, layout, data):
    start, records, between, end = LAYOUTS[layout]
    whole = read_bytes(start + between.join(records) + end).posts
    assert len(whole) == COUNT

    number = data.draw(st.integers(0, COUNT - 1))
    body = records[number].rstrip("\r\n")
    at = data.draw(st.integers(0, len(body)))
    damaged = body[:at] + data.draw(JUNK) + body[at + data.draw(st.integers(0, 30)) :] + records[number][len(body) :]
    result = read_bytes(start + between.join([*records[:number], damaged, *records[number + 1 :]]) + end)

    lost = [n for n, post in enumerate(whole) if n != number and post not in result.posts]
    assert sum(len(records[n]) for n in lost) <= result.report.unread, (damaged, lost, result.rejects)


def test_an_unclosed_quote_swallows_no_rows(read_bytes):
    rows = [f'user{n},"Leeds, UK",2021-03-14 10:00:00,post {n}\n' for n in range(400)]
    first, last = 'ann,"Leeds, UK",2021-03-14 10:00:00,"open, never closed\n', 'bob,York,2021-03-14 10:00:00,6 ft 2"\n'
    plain = [row.replace('"Leeds, UK"', "Leeds") for row in rows]
    for middle in (rows, plain):
        result = read_bytes("user,place,date,text\n" + first + "".join(middle) + last)
        assert [post.text for post in result.posts[-401:]] == [*(f"post {n}" for n in range(400)), '6 ft 2"']


@pytest.mark.parametrize("order", [["text", "date", "user", "tweet_id"], ["date", "tweet_id", "text", "user", "likes"]])
def test_joined_tables_with_another_column_order(read_bytes, order):
    def content(names, rows):
        return table(names, *([row.get(name, 0) for name in names] for row in rows))

    joined = read_bytes(content(list(ROWS[0]), ROWS[:5]) + "\ufeff" + content(order, ROWS[5:]))
    assert joined.records == read_bytes(content(list(ROWS[0]), ROWS)).records


def test_joined_follow_lists_with_another_column_order(read_bytes):
    found = read_bytes("follower,followee\n1,2\nfollowee,follower\n4,3\n", "follows").records
    assert found == [("1", "2"), ("3", "4")]


def tar_of(tweets):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for tweet in tweets:
            (entry := tarfile.TarInfo(tweet["id_str"])).size = len(content := json.dumps(tweet).encode())
            archive.addfile(entry, io.BytesIO(content))
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_joined_tars_are_read_whole(read_bytes, pack):
    result = read_bytes(pack(tar_of(TWEETS[:5])) + pack(tar_of(TWEETS[5:])))
    assert (len(result.posts), result.report.truncated) == (COUNT, False)


def test_damage_in_a_container_says_how_much_it_hid(read_bytes):
    content = bytearray(tar_of(TWEETS))
    content[(at := content.index(TWEETS[4]["id_str"].encode())) : at + 4] = b"junk"
    result = read_bytes(bytes(content))
    assert len(result.posts) == 4 and result.report.unread >= len(content) - at - 2 * tarfile.BLOCKSIZE

    parts = [io.BytesIO(), io.BytesIO()]
    for part, tweet in zip(parts, TWEETS, strict=False):
        with zipfile.ZipFile(part, "w") as archive:
            archive.writestr("tweet.json", json.dumps(tweet))
    assert read_bytes(b"".join(part.getvalue() for part in parts)).report.unread == len(parts[0].getvalue())
