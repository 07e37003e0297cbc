import re
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.live.watch.messages import payload
from spark_hashtags.live.watch.tails import tail_of

HOSTILE = [
    "@everyone",
    "<!channel>",
    "<@U1>",
    "*a*",
    "[a](https://b.example)",
    "```",
    "||",
    "\x1b[2J",
    "\n# ",
    "\u202e",
]


@given(st.lists(st.sampled_from(HOSTILE) | st.text("a.:/ é\r&_~")).map("".join))
def test_a_post_can_add_no_mention_markup_or_link(text):
    alert = {"hashtag": text, "kind": "surge", "probability": 1.0, "users": 20, "reason": "Many posted it."}
    message = payload(alert | {"raised_at": datetime(2024, 3, 1, tzinfo=UTC)}, text)
    assert message["text"] == message["content"]
    assert len(message["content"]) <= 2_000
    assert not re.search(r"[@<>*_~`|\[\]\\\x00-\x09\x0b-\x1f\u202e]|https://\S|\n(?!For example)", message["text"])


@given(st.lists(st.text('a,"\n', max_size=5), max_size=6), st.lists(st.integers(0, 80), max_size=5))
def test_a_table_that_grows_by_any_bytes_is_cut_only_between_records(tmp_path_factory, cells, cuts):
    records = [f'1,"{cell.replace(chr(34), 2 * chr(34))}"\n'.encode() for cell in cells]
    content = b"id,text\n" + b"".join(records)
    ends = {len(b"id,text\n" + b"".join(records[:count])) for count in range(len(records) + 1)}
    path = tmp_path_factory.getbasetemp() / "growing.csv"
    offset = checksum = 0
    for size in (*sorted(cuts), len(content)):
        path.write_bytes(content[: 8 + size])
        tail = tail_of(path, offset, checksum, is_settled=False)
        assert tail.start == offset and tail.stop in ends
        offset, checksum = tail.stop, tail.checksum
    assert offset == len(content)
