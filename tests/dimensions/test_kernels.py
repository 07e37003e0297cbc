"""Influence, exposure and consecutive posts, without Spark."""

from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_hashtags.common.columns import UNIT
from spark_hashtags.dimensions import exposure
from spark_hashtags.dimensions.consecutive import SUMS, hashtag_sums
from spark_hashtags.dimensions.influence import iterate, week_scores
from tests.dimensions import reference

SMALL = st.integers(0, 5)


def test_influence_worked_by_hand():
    # 3 passes on half of 1's posts and a quarter of 2's, so accepts them 2 : 1, and is alone in rejecting any.
    reposts = pd.DataFrame({"user": [3, 3], "other": [1, 2], "post": [7, 8]})
    found = week_scores(reposts, pd.DataFrame({"user": [1, 2, 9], "posts": [2, 4, 5]}))
    assert found.to_numpy() == pytest.approx(np.array([[1, 2, 0], [2, 1, 0], [3, 0, 3]]))


@given(st.dictionaries(st.tuples(SMALL, SMALL), st.sampled_from([0.1, 0.25, 0.5, 1.0]), min_size=1))
def test_iteration_matches_the_plain_reference(shares):
    source, passer = np.array(list(shares)).T
    found = iterate(source, passer, np.array(list(shares.values())), 6)
    for values, expected in zip(found, reference.influence_passivity(shares), strict=True):
        assert values == pytest.approx([expected.get(node, 0) for node in range(6)], abs=1e-7)


@given(st.dictionaries(st.tuples(SMALL, SMALL), SMALL), st.dictionaries(st.tuples(SMALL, SMALL), SMALL))
def test_exposure_uses_only_earlier_posts_over_known_edges(firsts, edges):
    def frame(rows, *names):
        return pd.DataFrame([(*pair, time) for pair, time in rows.items()], columns=names, dtype="int64")

    def expected(user, tag, time):
        known = [b for (a, b), since in edges.items() if a == user and since <= time]
        return min((firsts[b, tag] for b in known if firsts.get((b, tag), time) < time), default=exposure.NEVER)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exposure, "_LOOKUPS", 3)
        found = exposure.first_exposure(
            frame(firsts, "user", "hashtag", "time"), frame(edges, "user", "other", "since"), np.ones(len(firsts), bool)
        )
    assert found.tolist() == [expected(*pair, time) for pair, time in firsts.items()]


USE = st.tuples(st.sampled_from("ab"), st.integers(0, 1), SMALL, st.sampled_from([None, "kitten", "sitting", "é😀"]))


@given(st.lists(USE, min_size=1, max_size=40), st.integers(1, 9))
def test_sums_do_not_depend_on_where_batches_end(uses, batch_size):
    rows = [
        {"hashtag": tag, "week": week, "user": user, "valence": user / 8 if text and user else None}
        | {"words": 2, "text": text}
        for tag, week, user, text in sorted(uses, key=lambda use: use[:2])
    ]
    for _, members in groupby(rows, lambda row: (row["hashtag"], row["week"])):
        for position, row in enumerate(members, 1):
            row["position"] = position
    types = (pa.string(), pa.int32(), pa.int64(), pa.float64(), pa.int32(), pa.string(), pa.int32())
    batches = pa.Table.from_pylist(rows, pa.schema(zip(rows[0], types, strict=True))).to_batches(batch_size)
    found = pa.Table.from_batches(hashtag_sums(batches)).to_pandas().groupby(["hashtag", "week"]).sum()
    for group, members in groupby(rows, lambda row: (row["hashtag"], row["week"])):
        own = list(members)
        scored = [row["valence"] for row in own if row["valence"]]  # user 0 writes in a language without lists
        pairs = [(a, b) for a, b in pairwise(own) if a["text"] and b["text"]]
        changes = [abs(a["valence"] - b["valence"]) for a, b in pairs if a["valence"] and b["valence"]]
        expected = [len(own), len({row["user"] for row in own}), sum(bool(row["text"]) for row in own), len(scored)]
        expected += [sum(scored), 2 * len(own), len(pairs), len(changes), sum(changes)]
        expected.append(sum(reference.levenshtein(a["text"], b["text"]) for a, b in pairs))
        assert [found.loc[group, name] / (UNIT if "sum" in name else 1) for name in SUMS] == pytest.approx(expected)


def test_posts_out_of_order_are_refused():
    row = {"hashtag": "a", "week": 0, "user": 1, "valence": 0.0, "words": 1, "text": "x"}
    with pytest.raises(RuntimeError, match="in order"):
        list(hashtag_sums([pa.RecordBatch.from_pylist([row | {"position": n} for n in (1, 3, 2)])]))
