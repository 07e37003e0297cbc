"""Hold the interactions of one block of users, and the vocabulary of hashtags that all blocks share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import batches_by_cost, lengths, with_values
from spark_hashtags.runtime.arrow import matrix

_CHUNK_PAIRS = 20_000
_PAIRS_A_USER = 10  # what a user costs beyond the pairs
SAMPLE_BITS = 2**24


@dataclass(frozen=True)
class Vocabulary:
    """The hashtags that can be recommended. The core's come first, and then, within each part, the most used."""

    names: pa.Array
    core_size: int
    core_users: np.ndarray  # of each hashtag; like the next two, 0 outside the core
    core_uses: np.ndarray
    core_ratings: np.ndarray  # their sum
    users_in_core: int

    def __len__(self) -> int:
        return len(self.names)


@dataclass(frozen=True)
class Users:
    """The authors before the cutoff whose keys are in one block's range. Matrices have shape (users, hashtags)."""

    keys: np.ndarray
    ids: pa.Array
    uses: sp.csr_array  # over all history
    ages: np.ndarray  # of each use, in days, by entry of `uses` and newest first
    ratings: sp.csr_array  # the core
    posted: np.ndarray  # users x the core's weeks, which here end at the cutoff
    languages: np.ndarray  # of most of each one's posts, or "" if none is known
    served: np.ndarray  # the rows that get lists: all of them, or a sample

    @classmethod
    def of(cls, authors: pa.Table, uses: pa.Table, core: pa.Table, hashtags: int, weeks: int, share: float) -> "Users":
        """Build a block from rows (key, user_id, weeks as bits, language), (key, item, age) and (key, item, rating)."""
        authors = authors.sort_by("key").combine_chunks()
        keys = authors["key"].to_numpy()
        shape = (len(keys), hashtags)
        row, item, age = find(keys, uses["key"].to_numpy()), uses["item"].to_numpy(), uses["age"].to_numpy()
        counts = sp.csr_array((np.ones(len(row)), (row, item)), shape)
        cells = (find(keys, core["key"].to_numpy()), core["item"].to_numpy())
        ratings = sp.csr_array((core["rating"].to_numpy(), cells), shape)
        bits = matrix(authors["weeks"], -(-weeks // 64)).astype("<i8").view(np.uint8)
        posted = np.unpackbits(bits, axis=1, count=weeks, bitorder="little").view(bool)
        served = np.flatnonzero(keys % SAMPLE_BITS < share * SAMPLE_BITS)
        languages = authors["language"].to_numpy(zero_copy_only=False).astype(str)
        ages = age[np.lexsort((age, row * hashtags + item))]
        return cls(keys, authors["user_id"].combine_chunks(), counts, ages, ratings, posted, languages, served)

    @property
    def in_core(self) -> np.ndarray:
        return lengths(self.ratings) > 0

    @property
    def has_history(self) -> np.ndarray:
        return lengths(self.uses) > 0

    @property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.uses.data).astype(np.int64)

    def summed(self, weights: np.ndarray) -> sp.csr_array:
        """Sum a weight for each of `ages` over each (user, hashtag) pair. Shape (users, hashtags)."""
        return with_values(self.uses, np.add.reduceat(weights, self._ends - self.uses.data.astype(np.int64)))

    def decayed(self, half_life: float) -> sp.csr_array:
        """Count the uses with exponential time decay; the half-life is in days. Shape (users, hashtags)."""
        return self.summed(0.5 ** (self.ages / half_life))

    def last_use(self) -> sp.csr_array:
        """Return the age of each pair's latest use. Shape (users, hashtags)."""
        return with_values(self.uses, self.ages[self._ends - self.uses.data.astype(np.int64)])

    def first_use(self) -> sp.csr_array:
        """Return the age of each pair's earliest use. Shape (users, hashtags)."""
        return with_values(self.uses, self.ages[self._ends - 1])

    def chunks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """Split the rows into groups whose scores are small enough to hold at once."""
        return (rows[span] for span in batches_by_cost(lengths(self.ratings)[rows] + _PAIRS_A_USER, _CHUNK_PAIRS))
