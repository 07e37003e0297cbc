"""A warehouse is no more readable than its local inputs, and what is made from it no more readable than it is.

The mode of `_warehouse.json` says who may read it, so an owner who widens the whole folder with chmod is obeyed.
"""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from spark_hashtags.runtime.embedded import is_embedded
from spark_hashtags.runtime.permissions import (
    GROUP,
    OTHERS,
    current_umask,
    denied_by,
    narrowed_umask,
    restrict,
)
from spark_hashtags.runtime.scratch import SCRATCH
from spark_hashtags.runtime.stores import local_path
from spark_hashtags.warehouse.lock import CLAIMS
from spark_hashtags.warehouse.store import MARKER, NOTES, Warehouse


def umask_of(location: str) -> int:
    folder = local_path(location)
    if os.name != "posix" or not folder or not os.path.exists(folder / MARKER):  # noqa: PTH110 (it never raises)
        return 0
    mode = (folder / MARKER).stat().st_mode
    return (0 if mode & 0o040 else GROUP) | (0 if mode & 0o004 else OTHERS)


def as_private_as(location: str) -> AbstractContextManager[None]:
    """A block in which new files are no more readable than the warehouse."""
    return narrowed_umask(umask_of(location))


def keep_as_private_as(warehouse: Warehouse, inputs: Iterable[Path]) -> None:
    """Close the warehouse to all who cannot read these files, before anything of theirs is written.

    Call it within `as_private_as`, which restores the umask.
    """
    folder = warehouse.folder.local
    if not folder or not (mask := denied_by(inputs, folder)):
        return
    os.umask(current_umask() | mask)
    (folder / SCRATCH).mkdir(parents=True, exist_ok=True)
    restrict(folder / SCRATCH, mask)
    if not (folder / MARKER).exists() or mask & ~umask_of(warehouse.uri):
        # The marker goes last, so that the next ingest finishes what a kill leaves.
        for name in (*(table.name for table in warehouse.tables()), NOTES, CLAIMS, MARKER):
            if (folder / name).exists():
                restrict(folder / name, mask)


def close_what_spark_wrote(warehouse: Warehouse) -> None:
    """Hadoop gives its files modes of its own. Until now only the tables' folders, which we make, kept others out."""
    if warehouse.folder.local and not is_embedded(warehouse.spark) and (mask := umask_of(warehouse.uri)):
        for name in warehouse.written:
            restrict(warehouse.folder.local / name, mask)
