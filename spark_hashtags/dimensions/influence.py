"""Influence and passivity: the IP iteration of Romero et al. (2011), on one week's reposts."""

import numpy as np
import pandas as pd
from scipy import sparse

from spark_hashtags.common.arrays import ratio

MAX_ROUNDS = 100
_TOLERANCE = 1e-10
UNKNOWN_POST = 0


def iterate(source: np.ndarray, passer: np.ndarray, share: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each account's influence and passivity, given that `passer` passed on `share` of the posts of `source`."""
    accepted = ratio(share, np.bincount(passer, share, size)[passer], 0.0)
    rejected = ratio(1 - share, np.bincount(source, 1 - share, size)[source], 0.0)
    acceptance = sparse.csr_array((accepted, (source, passer)), (size, size))
    rejection = sparse.csr_array((rejected, (passer, source)), (size, size))
    influence = np.full(size, 1 / size)
    for _ in range(MAX_ROUNDS):
        passivity = _normalised(rejection @ influence)
        influence, previous = _normalised(acceptance @ passivity), influence
        if np.abs(influence - previous).sum() < _TOLERANCE:
            break
    return influence, passivity


def _normalised(values: np.ndarray) -> np.ndarray:
    return values / (values.sum() or 1.0)


def week_scores(reposts: pd.DataFrame, authors: pd.DataFrame) -> pd.DataFrame:
    """(user, influence, passivity), each averaging 1, from (user, other, post) and (user, posts)."""
    accounts, codes = np.unique(np.concatenate([reposts["other"], reposts["user"]]), return_inverse=True)
    size, sources, passers = len(accounts), codes[: len(reposts)], codes[len(reposts) :]
    arcs, passed = np.unique(sources * size + passers, return_counts=True)
    source, passer = np.divmod(arcs, size)

    # The archive may lack the originals, but an account wrote at least the posts that others passed on.
    named = pd.DataFrame({"source": sources, "post": reposts["post"].to_numpy()})
    seen = np.bincount(named[named["post"] != UNKNOWN_POST].drop_duplicates()["source"], minlength=size)
    posts = np.maximum(seen, authors.set_index("user")["posts"].reindex(accounts, fill_value=0).to_numpy())
    np.maximum.at(posts, source, passed)
    influence, passivity = iterate(source, passer, passed / posts[source], size)
    return pd.DataFrame({"user": accounts, "influence": influence * size, "passivity": passivity * size})
