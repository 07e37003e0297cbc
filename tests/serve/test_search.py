from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.errors import UserError
from spark_hashtags.serve.index import SCHEMA, Hits
from spark_hashtags.serve.segment import Criteria, Segment
from spark_hashtags.serve.words import parse_search, word_sequence, words_of

PIECES = ["tea", "Tea", "teapot", "iced", "SS", "e\u0301", *"ßé東京、’😀_1  ,\n"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), min_size=1, max_size=12)


def segment_of(texts):
    same = {"user_id": "u", "created_at": datetime(2021, 1, 1, tzinfo=UTC), "quotable": True, "indexable": True}
    rows = [same | {"post_id": f"{number:03}", "text": text} for number, text in enumerate(texts)]
    return Segment(pa.Table.from_pylist(rows, SCHEMA))


def matching(texts, search):
    return np.flatnonzero(segment_of(texts).matching(Criteria(parse_search(search)))).tolist()


@given(TEXTS)
def test_the_fast_split_gives_the_plain_ones_words(texts):
    sequence, starts = word_sequence(pa.array([None, *texts, None])[1:])
    found = [sequence[start:stop].to_pylist() for start, stop in pairwise(starts)]
    assert found == [*map(words_of, texts), []]


@given(TEXTS, st.lists(st.sampled_from(["tea", "iced", "ss", "é", "😀"]), min_size=1, max_size=3))
def test_a_phrase_is_found_where_a_scan_finds_it(texts, phrase):
    def has_it(words):
        return any(words[at : at + len(phrase)] == phrase for at in range(len(words)))

    assert matching(texts, f'"{" ".join(phrase)}"') == [at for at, text in enumerate(texts) if has_it(words_of(text))]


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("TEA", [0, 1]),
        ("tea*", [0, 1, 2]),
        ("tea -iced", [1]),
        ("tea NOT iced", [1]),
        ("tea AND iced", [0]),
        ("iced OR teapot", [0, 2]),
        ("“tea green”", []),
        ("don't", [1]),
        ("東京", [3]),
        ("京", [3, 4]),
        ("ｺｰﾋｰ", [3]),
    ],
)
def test_searches(search, expected):
    texts = ["Iced tea", "green #tea, don’t", "a teapot", "東京でコーヒーを飲む", "関東、京都"]
    assert matching(texts, search) == expected


@pytest.mark.parametrize("search", ["#tea*", "*pot", "(tea OR coffee) iced"])
def test_a_search_that_would_answer_another_question_is_refused(search):
    with pytest.raises(UserError):
        parse_search(search)


def test_pages_of_posts_with_one_time_neither_repeat_nor_skip():
    segments = [segment_of(["x"] * 5), segment_of(["y"] * 4)]
    hits = Hits([(segment, segment.matching(Criteria())) for segment in segments])
    pages = [hits.in_order(start + 2, newest_first=True)[start:] for start in range(0, 9, 2)]
    assert sorted(np.concatenate(pages)) == list(range(9))
    assert hits.posts(np.array([8, 0, 5]))["text"].to_pylist() == ["y", "x", "y"]
