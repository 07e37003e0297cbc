"""Who on this machine may read a file, and the umask under which new ones are made. Windows has neither."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

GROUP, OTHERS = stat.S_IRWXG, stat.S_IRWXO


def denied_by(files: Iterable[Path], destination: Path) -> int:
    """The umask under which what is made at `destination` is closed to all who cannot read each of the files.

    A closed folder above a file counts too, unless it is above the destination as well.
    """
    if os.name != "posix":
        return 0
    shared = {destination.resolve(), *destination.resolve().parents}
    nearest = max((folder for folder in shared if folder.exists()), key=lambda folder: len(folder.parts)).stat()
    group = nearest.st_gid if nearest.st_mode & stat.S_ISGID else os.getegid()  # that new files will have

    def denied(status: os.stat_result, permission: int) -> int:
        to_others, to_group = status.st_mode & permission, status.st_mode & permission << 3
        if status.st_gid == group:
            return (0 if to_group else GROUP) | (0 if to_others else OTHERS)
        return 0 if to_group and to_others else GROUP | OTHERS

    @cache
    def on_the_way_to(folder: Path) -> int:
        return (
            0
            if folder in shared or folder == folder.parent
            else denied(folder.stat(), stat.S_IXOTH) | on_the_way_to(folder.parent)
        )

    mask = 0
    for file in (file.resolve() for file in files if file.exists()):
        mask |= denied(file.stat(), stat.S_IROTH) | on_the_way_to(file.parent)
    return mask


def current_umask() -> int:
    """It can only be read by setting it, so for that instant it is the strictest."""
    os.umask(mask := os.umask(0o077))
    return mask


@contextmanager
def narrowed_umask(mask: int) -> Iterator[None]:
    """The block may narrow it further. Afterwards it is the caller's again."""
    before = current_umask()
    os.umask(before | mask)
    try:
        yield
    finally:
        os.umask(before)


def restrict(path: Path, mask: int) -> None:
    """Take the mask's permissions from a file, or from a folder and all that is in it. Links are left alone."""
    status = path.lstat()
    if not stat.S_ISLNK(status.st_mode) and status.st_mode & mask:
        path.chmod(stat.S_IMODE(status.st_mode) & ~mask)
    if stat.S_ISDIR(status.st_mode):
        for entry in path.iterdir():
            restrict(entry, mask)
