"""Build the reasons for recommendations as Arrow string arrays, a column at a time."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Words: TypeAlias = str | np.ndarray | pa.Array


def phrase(*parts: Words) -> pa.Array:
    """Concatenate the parts, row by row."""
    columns = [part if isinstance(part, str) else pc.cast(pa.array(part), pa.string()) for part in parts]
    return pc.binary_join_element_wise(*columns, "")


def either(condition: np.ndarray, then: Words, otherwise: Words) -> pa.Array:
    """Choose between two texts, row by row."""
    return pc.if_else(pa.array(condition), then, otherwise)


def counted(counts: np.ndarray, noun: str) -> pa.Array:
    """Write each count with its noun, as in "1 day" and "2 days"."""
    distinct, which = np.unique(np.rint(counts).astype(np.int64), return_inverse=True)
    return pa.array([f"{count:,} {noun}{'s' * (count != 1)}" for count in distinct.tolist()], pa.string()).take(which)
