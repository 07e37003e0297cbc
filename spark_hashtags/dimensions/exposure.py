"""Find when a user was first exposed to each hashtag that they adopted, in plain NumPy on one block."""

import numpy as np
import pandas as pd

from spark_hashtags.common.arrays import ranges

_LOOKUPS = 1_000_000  # at a time, which bounds memory however many accounts a user follows
_SPAN = 2**36  # more seconds than lie between any two times, so that (user, time) sorts as one number
NEVER = np.iinfo(np.int64).max


def first_exposure(first_uses: pd.DataFrame, edges: pd.DataFrame, wanted: np.ndarray) -> np.ndarray:
    """For the `wanted` rows of `first_uses`, find the earliest use by someone whom the user followed by then.

    `first_uses` has each (user, hashtag) once, with the `time` of first use; `edges` has (user, other, since).
    The answer is NEVER where no followee used it earlier.
    """
    user, users = pd.factorize(first_uses["user"])
    hashtag, time = pd.factorize(first_uses["hashtag"])[0], first_uses["time"].to_numpy()
    pairs = pd.Index(hashtag * len(users) + user)
    follower, followee = users.get_indexer(edges["user"]), users.get_indexer(edges["other"])
    present = (follower >= 0) & (followee >= 0)
    ranked = follower[present] * _SPAN + edges["since"].to_numpy()[present]
    order = np.argsort(ranked)
    ranked, followee = ranked[order], followee[present][order]

    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(hashtag[rows], kind="stable")]  # neighbouring look-ups then share cache lines
    starts = np.searchsorted(ranked, user[rows] * _SPAN - _SPAN // 2)
    known = np.searchsorted(ranked, user[rows] * _SPAN + time[rows], side="right") - starts
    exposure = np.full(len(first_uses), NEVER)
    cuts = np.flatnonzero(np.diff(np.cumsum(known) // _LOOKUPS)) + 1
    for part in np.split(np.arange(len(rows)), cuts):
        row = np.repeat(rows[part], known[part])
        theirs = pairs.get_indexer(hashtag[row] * len(users) + followee[ranges(starts[part], known[part])])
        used = theirs >= 0
        np.minimum.at(exposure, row[used], time[theirs[used]])
    return np.where(exposure < time, exposure, NEVER)[wanted]
