"""Route rows to the blocks of users.

A user's key is a 64-bit hash of the id, and block b holds the b-th range of keys, sorted.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame

from spark_hashtags.common.arrays import find
from spark_hashtags.common.sparse import take_rows
from spark_hashtags.runtime.blocks import Blocks, scatter

KeyedRows = tuple[np.ndarray, sp.csr_array]  # sorted keys, and a row for each
_Request = tuple[int, np.ndarray]  # the block that asks, and the keys that it wants


def block_of(keys: np.ndarray, blocks: int) -> np.ndarray:
    """Return the number of the block that holds each key."""
    return (((keys >> 32) + 2**31) * blocks) >> 32


def scatter_by_key(rows: DataFrame, blocks: int) -> Blocks[pa.Table]:
    """Partition the rows into blocks by their column `key`."""
    return scatter(rows, blocks, lambda table: block_of(table["key"].to_numpy(), blocks))


def fetch(wanted: Blocks[np.ndarray], held: Blocks[KeyedRows]) -> Blocks[sp.csr_array]:
    """Fetch the rows of each block's `wanted` keys from the blocks that hold them; unknown keys get empty rows.

    As in MLlib's ALS, a row crosses the network once for each block that needs it, not once for each user.
    """
    owners = held.count

    def requests(keys: np.ndarray, asker: int) -> list[tuple[int, _Request]]:
        cuts = np.searchsorted(block_of(keys, owners), np.arange(1, owners))
        return [(owner, (asker, part)) for owner, part in enumerate(np.split(keys, cuts))]

    def replies(own: KeyedRows, received: list[_Request]) -> Iterator[tuple[int, sp.csr_array]]:
        keys, rows = own
        return ((asker, take_rows(rows, find(keys, part))) for asker, part in received)

    asked = wanted.map(requests, wanted.numbers()).shuffle(owners)
    # Replies arrive in the order of their owners, which is the order of the keys.
    return held.map(replies, asked).shuffle(wanted.count).map(lambda parts: sp.vstack(parts, format="csr"))
