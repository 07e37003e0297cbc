"""A file saved another way gives the same posts, or a message that names the cause."""

import json

import pytest

from tests.ingest.samples import HEADER, IDS, MICROS, ROWS, V1, lines, table

CSV, JSON = table(HEADER, *ROWS), lines(*V1)
QUOTED = table(HEADER, *ROWS, quoting=1)
TABLES = {
    "byte-order mark": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR CR LF": CSV.replace("\n", "\r\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "semicolons": "sep=;\n" + table(HEADER, *ROWS, delimiter=";"),
    "tabs": table(HEADER, *ROWS, delimiter="\t"),
    "title": "Tweets, by user and text\nExported,today\n\n" + CSV,
    "empty rows": table(HEADER, [], ROWS[0], [""] * 5, *ROWS[1:], [" "]),
    "header in words": table([name.replace("_", " ").title() + " " for name in HEADER], *ROWS),
    "reversed": table(*(row[::-1] for row in (HEADER, *ROWS))),
    "trailing separator": table(HEADER, *([*row, ""] for row in ROWS)),
    "spaces": QUOTED.replace('","', '", "').replace('"\n', '" \n'),
    "joined files": table(HEADER, ROWS[0]) + "\ufeff" + table(HEADER, *ROWS[1:]),
    "protected ids": table(HEADER, *([f'="{row[0]}"', f"{row[1]}.0", f"@{row[2]}", *row[3:]] for row in ROWS)),
    "ids from a decimal column": table(HEADER, *([f"{row[0]}.00", *row[1:]] for row in ROWS)),
    "no final line end": CSV.rstrip(),
}
DOCUMENTS = {
    "byte-order mark": "\ufeff" + JSON,
    "CRLF and blank lines": JSON.replace("\n", "\r\n\r\n"),
    "CR": JSON.replace("\n", "\r"),
    "back to back": JSON.replace("\n", ""),
    "indented one after another": "\n".join(json.dumps(tweet, indent=4) for tweet in V1),
    "array with an item a line": "[\n" + JSON.replace("\n", ",\n") + "]",
    "array with brackets on its lines": "[" + JSON.strip().replace("\n", ",\n") + "]",
    "sorted and escaped": "\n".join(json.dumps(tweet, sort_keys=True) for tweet in V1),
    "fenced, with a comment": f"```json\n// saved\n{JSON}```\n",
    "length-delimited": "".join(f"{len(line)}\r\n{line}\r\n" for line in JSON.splitlines()),
}


@pytest.mark.parametrize("name", TABLES)
def test_tables(read_bytes, name):
    assert read_bytes(TABLES[name]).records == read_bytes(CSV).posts


@pytest.mark.parametrize("name", DOCUMENTS)
def test_json(read_bytes, name):
    assert read_bytes(DOCUMENTS[name]).records == read_bytes(JSON).posts


@pytest.mark.parametrize("content", [CSV, JSON], ids=["csv", "json"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252"])
def test_other_encodings_need_the_flag(read_bytes, content, encoding):
    assert read_bytes(content.encode(encoding), encoding=encoding).records == read_bytes(content).posts
    report = read_bytes(content.encode(encoding)).report
    assert "--encoding" in (report.skip_reason or report.first_reject[1])


def posts_at(*times, post_id=""):
    return table(["tweet_id", "user", "date", "text"], *([post_id, "ann", time, "hello"] for time in times))


def test_a_later_date_settles_the_order_of_earlier_ones(read_bytes):
    expected = read_bytes(posts_at("2021-04-03 10:00", "2021-04-13 10:00")).posts
    assert sorted(read_bytes(posts_at("03/04/2021 10:00", "13/04/2021 10:00")).posts) == sorted(expected)
    assert sorted(read_bytes(posts_at("4/3/21 10:00 AM", "4/13/21 10:00 AM")).posts) == sorted(expected)


def test_dates_that_never_show_their_order_ask_for_it(read_bytes):
    content = posts_at("03/04/2021 10:00")
    assert "'03/04/2021 10:00' on line 2" in read_bytes(content).report.error
    assert read_bytes(content, date_order="day-first").posts == read_bytes(posts_at("2021-04-03 10:00")).posts


def test_the_ids_expose_a_wrong_zone(read_bytes):
    content = posts_at(*["2021-03-14 11:09:26"] * 3, post_id=IDS[0])
    assert any("4 h too early" in note for note in read_bytes(content).report.notes)
    right = read_bytes(content, timezone="America/New_York")
    assert right.posts[0].created_at == MICROS[0]
    assert right.report.notes == ["times without a zone were read as America/New_York (--timezone)"]


@pytest.mark.parametrize("rounded", ["1.37112E+18", "1,37112E+18", "1371116300000000000", "1371116263568322560.0"])
def test_rounded_ids_merge_neither_posts_nor_authors(read_bytes, rounded):
    result = read_bytes(table(HEADER, *([rounded, rounded, *row[2:]] for row in ROWS)))
    assert len({post.post_id for post in result.posts}) == 3
    assert [post.user_id for post in result.posts] == ["ann", "bob", "cy"]
    nameless = read_bytes(table(["user", "date", "text"], [rounded, "2021-03-14", "hello"]))
    assert "has been rounded" in nameless.rejects[0].reason


def test_a_post_without_an_id_is_the_same_post_after_an_editor_has_touched_its_accents(read_bytes):
    rows = (["ann", "2021-03-14", text] for text in ("at #Caf\xe9", "at\xa0#Cafe\u0301"))
    one, other = read_bytes(table(["user", "date", "text"], *rows)).posts
    assert (one.post_id, one.hashtags) == (other.post_id, other.hashtags)


def test_row_numbers_are_not_ids(read_bytes):
    one, other = (table(["id", "user", "date", "text"], [1, name, "2021-03-14", "hi"]) for name in ("ann", "bob"))
    assert read_bytes(one).posts[0].post_id != read_bytes(other).posts[0].post_id
    assert read_bytes(one, columns={"post_id": "id"}).posts[0].post_id == "1"


def test_quotes_in_a_file_without_quoting_swallow_nothing(read_bytes):
    texts = ['"open', "plain", 'closed"', '"Quoted" she said', "bare\rreturn", '"never closed', "last"]
    result = read_bytes("user\tdate\ttext\n" + "".join(f"ann\t2021-03-14 10:00\t{text}\n" for text in texts))
    assert [post.text for post in result.records] == [text.replace("\r", "\n") for text in texts]


def test_a_bad_row_is_placed_by_its_line(read_bytes):
    result = read_bytes(table(HEADER, ROWS[0], ["1", "2"], [*ROWS[2][:3], "soon", "hi"], ROWS[2]))
    assert len(result.posts) == 2
    assert [reject[:2] for reject in result.rejects] == [
        (4, "the row has 2 cells where the header has 5"),
        (5, "'soon' is not a date and time"),
    ]


def test_a_cut_text_column_yields_to_the_full_one(read_bytes):
    content = table(
        ["user", "date", "text", "full_text"], ["a", "2021-03-14", "cu…", "cut"], ["a", "2021-03-14", "all", "NA"]
    )
    assert [post.text for post in read_bytes(content).posts] == ["cut", "all"]
