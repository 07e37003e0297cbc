"""A warehouse may share its folder with the user's own files, but it never takes over a subfolder that holds any."""

from collections.abc import Callable, Iterator

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.scratch import SCRATCH, is_scratch_name
from spark_hashtags.warehouse.lock import CLAIMS, parse_claim
from spark_hashtags.warehouse.store import MARKER, NOTES, Warehouse
from spark_hashtags.warehouse.tables import all_tables

_CHECKED = "own_tables"  # a note of the tables that are known to be ours


def require_room(warehouse: Warehouse) -> None:
    """Refuse to start a warehouse where one of its folders has something in it. It writes nothing."""
    if warehouse.folder.exists(MARKER):
        return
    if tables := warehouse.tables():
        raise UserError(
            f"{warehouse.uri} holds a table `{tables[0].name}` but no {MARKER}, so it may not be this program's. "
            f"Choose another --warehouse, or restore {MARKER}."
        )
    if taken := next(_in_the_way(warehouse), None):
        raise UserError(
            f"{warehouse.uri} already holds {taken}, and a warehouse needs `{taken.partition('/')[0]}` for itself. "
            "Give --warehouse a new or empty folder. Nothing was changed."
        )


def _in_the_way(warehouse: Warehouse) -> Iterator[str]:
    """A start that was killed or refused may have left a claim and scratch files, which do not count."""
    folder = warehouse.folder

    def is_claim(entry: str) -> bool:
        try:
            return entry.endswith(".json") and parse_claim(folder.read(f"{CLAIMS}/{entry}")) is not None
        except FileNotFoundError:  # its writer has just ended
            return True

    leftovers: dict[str, Callable[[str], bool]] = {SCRATCH: is_scratch_name, CLAIMS: is_claim}
    for name in sorted(folder.names()):
        if (own := name.lower()) in (*all_tables(), NOTES, *leftovers):  # some file systems ignore case
            if folder.local and not (folder.local / name).is_dir():
                yield name
            entries = (entry for entry in sorted(folder.names(name)) if not entry.startswith("."))
            yield from (f"{name}/{entry}" for entry in entries if not (own in leftovers and leftovers[own](entry)))


def require_own_tables(warehouse: Warehouse) -> None:
    """Refuse to go on beside somebody else's Delta table that has the name of one of ours."""
    checked = warehouse.note(_CHECKED) or []
    unchecked = [table for table in warehouse.tables() if table.name not in checked]
    for table in unchecked:
        if columns := warehouse.delta(table).foreign_columns():
            raise UserError(
                f"{warehouse.path(table)} is a Delta table with a column `{columns[0]}`, so it is not this program's, "
                "which needs that name. Move it out of the warehouse. Nothing was changed."
            )
    if unchecked:
        warehouse.write_note(_CHECKED, [*checked, *(table.name for table in unchecked)])
