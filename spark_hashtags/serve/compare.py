"""Several sets of posts side by side: their curves, their shared users, and what sets each apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex

from spark_hashtags.report.values import Record, plain
from spark_hashtags.serve.index import Hits
from spark_hashtags.serve.posts import timelines
from spark_hashtags.serve.words import word_sequence

SAMPLE = 2_000  # posts of each side, for the words
_LISTED = 15
_FEWEST_POSTS = 3
_LEAST_ODDS_RATIO = 2  # or "to" and "and" would lead wherever one side writes longer posts
_LEAST_Z = 2
_NOT_PROSE = r"https?://\S+|[#@][\pL\pN_]+|^RT\b"
_IS_WORD = regex.compile(r"\p{L}.|[^\p{Latin}\P{L}]|\p{Extended_Pictographic}")


def compare(
    sides: Sequence[Hits], own_hashtags: Sequence[str], own_words: Sequence[str], origins: Sequence[int] = ()
) -> Record:
    """The `own` terms chose the sides, and so tell nothing about them. With `origins`, times count from those."""
    if origins:
        step, starts, counts = timelines(*(side.times - at for side, at in zip(sides, origins, strict=True)), origin=0)
    else:
        step, starts, counts = timelines(*(side.times for side in sides))
    users = [side.users()["value"] for side in sides]
    tags = [
        side.hashtags().to_pandas().set_index("value")["count"].drop(own_hashtags, errors="ignore") for side in sides
    ]
    words, sampled = zip(*map(_word_counts, sides), strict=True)
    by_hashtag, by_word = (
        distinctive(tags, [len(side) for side in sides]),
        distinctive([one.drop(own_words, errors="ignore") for one in words], sampled),
    )
    return {
        "step": step,
        "starts": starts,
        "sample": SAMPLE,
        "shared": [[pc.sum(pc.is_in(one, other.combine_chunks())).as_py() or 0 for other in users] for one in users],
        "sides": [
            {"posts": len(side), "counts": counts[at], "hashtags": by_hashtag[at], "words": by_word[at]}
            for at, side in enumerate(sides)
        ],
    }


def _word_counts(side: Hits) -> tuple[pd.Series, int]:
    """The posts that have each word, among a seeded sample of those with searchable text of their own; and its size."""
    numbers = np.random.default_rng(0).choice(len(side), min(len(side), SAMPLE), replace=False)
    posts = side.posts(numbers, ("text", "indexable"))
    texts = posts["text"].filter(posts["indexable"]).drop_null().combine_chunks()
    texts = pc.replace_substring_regex(texts.filter(pc.not_equal(texts, "")), _NOT_PROSE, " ")
    if not len(texts):
        return pd.Series([], pd.Index([], object), int), 0
    sequence, starts = word_sequence(texts)
    size = max(1, len(sequence.dictionary))
    pairs = pc.unique(pa.array(np.repeat(np.arange(len(texts)), np.diff(starts)) * size + sequence.indices.to_numpy()))
    counts = pd.Series(np.bincount(pairs.to_numpy() % size, minlength=size)[: len(sequence.dictionary)])
    counts.index = pd.Index(sequence.dictionary.to_pylist(), object)
    return counts[np.array([bool(_IS_WORD.search(word)) for word in counts.index], bool)], len(texts)


def distinctive(counts: Sequence[pd.Series], sizes: Sequence[int]) -> list[list[Record]]:
    """Each side's terms by the z-score of the test of two proportions, against the other sides.

    The z-score of the log odds ratio would rank a term that only one side uses too low, for its large standard error.
    """
    table = pd.concat(counts, axis=1, sort=True).fillna(0)
    everywhere, total = table.sum(axis=1), sum(sizes)
    found = []
    for at, size in enumerate(sizes):
        inside = table.iloc[:, at]
        outside = everywhere - inside
        rest = total - size
        cells = (inside, size - inside, outside, rest - outside)
        prior = (size, size, rest, rest)  # half of a post in each cell, shared out by the sides' sizes
        a, b, c, d = (cell + (weight + 1) / (total + 2) for cell, weight in zip(cells, prior, strict=True))
        odds_ratio = a * d / (b * c)
        pooled = (everywhere + 0.5) / (total + 1)
        score = (inside / max(size, 1) - outside / max(rest, 1)) / np.sqrt(
            pooled * (1 - pooled) * (1 / max(size, 1) + 1 / max(rest, 1))
        )
        best = score[(inside >= _FEWEST_POSTS) & (odds_ratio >= _LEAST_ODDS_RATIO) & (score >= _LEAST_Z)].nlargest(
            _LISTED if size < total else 0
        )
        rows = [
            {"term": term, "share": inside[term] / size, "other_share": outside[term] / (total - size), "z": z}
            for term, z in best.items()
        ]
        found.append(plain(rows))
    return found
