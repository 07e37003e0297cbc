"""Sum over a hashtag's consecutive posts from a sorted stream, so that a viral hashtag is never held whole."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from spark_hashtags.common.columns import UNIT

COMPARED_CHARACTERS = 1_000  # the distance costs the product of the lengths
SUMS = (
    *("posts", "users", "text_posts", "scored_posts", "valence_sum", "words"),
    *("pairs", "scored_pairs", "change_sum", "distance_sum"),
)


def hashtag_sums(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Yield partial SUMS by hashtag and week, from rows (hashtag, week, user, valence, words, text, position).

    The rows of a hashtag and week must come together and in the order of time, which `position` counts from 1.
    """
    last, seen = None, np.empty(0, np.int64)  # the row before this batch, and the users of its hashtag and week
    for batch in batches:
        if not batch.num_rows:
            continue
        rows = pa.Table.from_batches([last or batch.slice(0, 1), batch]).combine_chunks().to_batches()[0]
        week, valence = rows["week"].to_numpy(), rows["valence"].to_numpy(zero_copy_only=False)
        continues = pc.equal(rows["hashtag"][1:], rows["hashtag"][:-1]).to_numpy(False) & (week[1:] == week[:-1])
        continues[0] &= last is not None
        position = rows["position"].to_numpy()
        if (position[1:] != np.where(continues, position[:-1] + 1, 1)).any():
            raise RuntimeError("The engine did not keep a hashtag's posts in order.")
        change = np.abs(np.diff(valence))
        has_text = pc.binary_length(pc.utf8_trim_whitespace(rows["text"])).fill_null(0).to_numpy() > 0
        paired, scored_pair = continues & has_text[1:] & has_text[:-1], continues & ~np.isnan(change)

        distance, at = np.zeros(batch.num_rows), np.flatnonzero(paired)
        if len(at):
            texts = pc.utf8_slice_codeunits(rows["text"], 0, COMPARED_CHARACTERS).to_numpy(zero_copy_only=False)
            distance[at] = cpdist(texts[at], texts[at + 1], scorer=Levenshtein.normalized_distance, dtype=np.float64)

        group, user = np.cumsum(~continues), batch["user"].to_numpy()  # group 0 goes on from the last batch
        new = ~pd.DataFrame({"group": group, "user": user}).duplicated().to_numpy()
        if continues[0]:
            new &= (group > 0) | (seen.take(np.searchsorted(seen, user), mode="clip") != user)
        added = np.sort(user[new & (group == group[-1])])
        seen = added if group[-1] else np.insert(seen, np.searchsorted(seen, added), added)
        last = batch.slice(batch.num_rows - 1)

        own = valence[1:]
        terms = (
            np.ones(len(own)),
            new,
            has_text[1:],
            ~np.isnan(own),
            np.nan_to_num(own) * UNIT,
            batch["words"].to_numpy(),
        )
        pair_terms = (paired, scored_pair, np.where(scored_pair, change, 0) * UNIT, distance * UNIT)
        starts = np.flatnonzero(np.diff(group, prepend=-1))
        sums = [np.add.reduceat(np.rint(term * 1.0).astype(np.int64), starts) for term in (*terms, *pair_terms)]
        yield pa.record_batch(
            [batch["hashtag"].take(starts), batch["week"].take(starts), *sums], ["hashtag", "week", *SUMS]
        )
