"""Name the words that a user's recent posts share with a hashtag."""

from collections.abc import Iterable, Iterator
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pyspark.sql import functions as F

from spark_hashtags.common.sparse import largest, row_of_entries, values_along, with_values
from spark_hashtags.recommend.ranker.words import WORDS, as_words, word_counts
from spark_hashtags.recommend.snapshot import Snapshot

_NAMED = 3


def spelt_keywords(snapshot: Snapshot, keywords: sp.csr_array) -> pa.Array:
    """Find the commonest spelling of each keyword's hash in the last 28 days' posts; else null. Shape (WORDS,)."""
    wanted = np.diff(keywords.indptr) > 0

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            found = word_counts(batch["text"])
            yield found.filter(wanted[as_words(found["word"])])

    recent = snapshot.posts.where(F.col("created_at") >= F.lit(snapshot.as_of - timedelta(days=28))).select("text")
    counts = recent.mapInArrow(count, "word string, uses long").groupBy("word").agg(F.sum("uses").alias("uses"))
    return by_hash(counts.toArrow())


def by_hash(counts: pa.Table) -> pa.Array:
    """Lay out rows (word, uses) by the word's hash. Of words that share one, the most used stands. Shape (WORDS,)."""
    words = counts.sort_by([("uses", "descending"), ("word", "ascending")])["word"].combine_chunks().cast(pa.string())
    hashes, first = np.unique(as_words(words), return_index=True)
    place = np.full(WORDS, -1)
    place[hashes] = first
    return words.take(pa.array(place, mask=place < 0))


def shared_words(
    own: sp.csr_array, keywords: sp.csr_array, spelt: pa.Array, row: np.ndarray, item: np.ndarray
) -> pa.Array:
    """List the words that add most to each (row, item)'s match, as in "clinic, vaccine"; null if there are none.

    `own` has shape (users, WORDS) and `keywords` (hashtags, WORDS). `row` ascends.
    """
    typical = keywords[item]
    starts = np.searchsorted(row[row_of_entries(typical)], np.arange(own.shape[0] + 1))
    known = spelt.is_valid().to_numpy(zero_copy_only=False)[typical.indices]
    match = with_values(typical, typical.data * values_along(own, starts, typical.indices) * known)
    match.eliminate_zeros()
    best = largest(match, _NAMED)
    offsets = np.searchsorted(best.row, np.arange(len(row) + 1)).astype(np.int32)
    listed = pc.binary_join(pa.ListArray.from_arrays(offsets, spelt.take(best.column)), ", ")
    return pc.if_else(np.diff(offsets) > 0, listed, pa.scalar(None, pa.string()))
