"""Compute influence and passivity by the IP iteration of Romero et al. (2011), on one week's reposts."""

import numpy as np
import pandas as pd
from scipy import sparse

from spark_hashtags.common.arrays import ratio

MAX_ROUNDS = 100
_TOLERANCE = 1e-10
UNKNOWN_POST = 0


def iterate(source: np.ndarray, reposter: np.ndarray, share: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return influence and passivity, each of shape (size,). `reposter` reposted `share` of the posts of `source`."""
    accepted = ratio(share, np.bincount(reposter, share, size)[reposter], 0.0)
    rejected = ratio(1 - share, np.bincount(source, 1 - share, size)[source], 0.0)
    acceptance = sparse.csr_array((accepted, (source, reposter)), (size, size))
    rejection = sparse.csr_array((rejected, (reposter, source)), (size, size))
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
    """Return rows (user, influence, passivity), averaging 1, from rows (user, other, post) and (user, posts)."""
    accounts, codes = np.unique(np.concatenate([reposts["other"], reposts["user"]]), return_inverse=True)
    size, sources, reposters = len(accounts), codes[: len(reposts)], codes[len(reposts) :]
    arcs, reposted = np.unique(sources * size + reposters, return_counts=True)
    source, reposter = np.divmod(arcs, size)

    # The archive may lack the originals, but an account wrote at least the posts that others passed on.
    named = pd.DataFrame({"source": sources, "post": reposts["post"].to_numpy()})
    seen = np.bincount(named[named["post"] != UNKNOWN_POST].drop_duplicates()["source"], minlength=size)
    posts = np.maximum(seen, authors.set_index("user")["posts"].reindex(accounts, fill_value=0).to_numpy())
    np.maximum.at(posts, source, reposted)
    influence, passivity = iterate(source, reposter, reposted / posts[source], size)
    return pd.DataFrame({"user": accounts, "influence": influence * size, "passivity": passivity * size})
