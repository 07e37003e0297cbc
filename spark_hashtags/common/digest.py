"""A short, stable hash of plain Python values."""

import hashlib


def digest(content: object) -> int:
    """A signed 64-bit hash of the value's `repr`, which is the same in every process."""
    return int.from_bytes(hashlib.blake2b(repr(content).encode(), digest_size=8).digest(), signed=True)
