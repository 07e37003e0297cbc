"""Telling a table's own files from those that somebody else keeps in its folder. Only our own are ever deleted."""

import re
import time
from collections.abc import Callable, Collection
from urllib.parse import unquote

from spark_hashtags.runtime.delta_log import DeltaLog
from spark_hashtags.runtime.files import Folder

# As Spark, Sail and deltalake name a data file. A user's own Parquet may be named so too.
_DATA_FILE = re.compile(r"part-(\d+-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[\w.-]*\.parquet")
_LOG = "_delta_log"


def file_name(path: str) -> str:
    """Data files have a UUID in their names, so the name identifies one however its path is spelt."""
    return unquote(path).rpartition("/")[2]


def data_files(folder: Folder, table: str) -> dict[str, float]:
    """The files beside a table's log that are named as data files are, each with its modification time."""
    found = folder.files(table, skip=_LOG)
    return {path: modified for path, modified in found.items() if _DATA_FILE.fullmatch(file_name(path))}


def delete_unused(
    folder: Folder, table: str, live: Collection[str], days: float, is_own_write: Callable[[str], bool]
) -> None:
    """Delete the files of ours that no version of the last `days` has used.

    Delta's VACUUM would take every file in the folder that the table does not use. Here a file is ours if the log names
    it, or else if it is named as ours are and `is_own_write` says so, which covers killed writes and expired commits.
    """
    in_use, unused_since = set(map(file_name, live)), logged_files(DeltaLog(folder, table))
    oldest_kept = time.time() - days * 86_400 if days else float("inf")
    found = folder.files(table, skip=_LOG)
    for path, modified in found.items():
        name = file_name(path)
        if name in in_use or (since := unused_since.get(name, modified)) is None or since >= oldest_kept:
            continue
        if name in unused_since or (_DATA_FILE.fullmatch(name) and is_own_write(path)):
            parent = path.rpartition("/")[0]
            folder.delete(path)
            if (checksum := f"{parent}/.{name}.crc") in found:  # Hadoop's
                folder.delete(checksum)
            while parent != table and not folder.names(parent):
                folder.delete(parent)
                parent = parent.rpartition("/")[0]


def delete_table(folder: Folder, table: str, is_own_write: Callable[[str], bool]) -> None:
    """Delete the log first, so that a kill leaves no table that lacks its files."""
    folder.delete(f"{table}/{_LOG}")
    delete_unused(folder, table, (), 0, is_own_write)


def logged_files(log: DeltaLog) -> dict[str, float | None]:
    """For each file that the log names, when it went out of use. None if it has not."""
    since: dict[str, float | None] = {}
    for version in log.versions():
        actions = log.actions(version) or []
        committed = next((one["commitInfo"].get("timestamp") for one in actions if "commitInfo" in one), None)
        for kind in ("cdc", "remove", "add"):  # a commit may remove a file and add it again with a deletion vector
            for file in (one[kind] for one in actions if kind in one):
                moment = (file.get("deletionTimestamp") or committed or 1000 * time.time()) / 1000
                since[file_name(file["path"])] = None if kind == "add" else moment
    return since
