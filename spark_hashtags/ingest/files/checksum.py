"""A checksum of a whole file, to which each split adds its part as it reads, so that no byte is fetched twice."""

import hashlib
from typing import IO

from isal import isal_zlib

from spark_hashtags.ingest.files.stream import BLOCK_BYTES

MODULUS = 1 << 63


class Checksum:
    """Of the blocks of a file that begin within a range of bytes. The ranges' values add up, modulo MODULUS."""

    def __init__(self, file: IO[bytes], start: int, stop: int) -> None:
        self._file = file
        self._unseen = set(range(start + -start % BLOCK_BYTES, stop, BLOCK_BYTES))
        self._sum = 0

    def read(self, size: int) -> bytes:
        """Read on from the file."""
        offset = self._file.tell()
        block = self._file.read(size)
        if size == BLOCK_BYTES and offset in self._unseen:
            self._unseen.remove(offset)
            digest = hashlib.blake2b(b"%d %d" % (offset, isal_zlib.crc32(block)), digest_size=8).digest()
            self._sum += int.from_bytes(digest)
        return block

    def value(self) -> int:
        """It first reads whatever the file's reader passed over."""
        for offset in sorted(self._unseen):
            self._file.seek(offset)
            self.read(BLOCK_BYTES)
        return self._sum % MODULUS
