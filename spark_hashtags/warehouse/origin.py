"""The link from a subset to the warehouse from which it takes its posts."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from spark_hashtags.errors import UserError
from spark_hashtags.warehouse import transaction
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POSTS

_NOTE = "subset"


@dataclass
class Origin:
    parent: str
    where: str
    marks: dict[str, list[int]] | None = None  # the parent's commits that the subset reflects

    @classmethod
    def of(cls, warehouse: Warehouse) -> "Origin | None":
        note = warehouse.note(_NOTE)
        return cls(**note) if note else None

    def open_parent(self, child: Warehouse) -> Warehouse:
        """Raises UserError if it cannot be read."""
        parent = Warehouse(child.spark, self.parent)
        parent.read_only = True
        if not parent.exists(POSTS):
            raise UserError(f"{self.parent} has no posts.")
        if transaction.is_unfinished(parent):
            raise UserError(f"An ingest into {self.parent} has not finished.")
        return parent

    def save(self, child: Warehouse) -> None:
        child.write_note(_NOTE, asdict(self))


def marks_of(warehouse: Warehouse, tables: Iterable[Table]) -> dict[str, list[int]]:
    """Each table's newest commit."""
    return {table.name: list(warehouse.log(table).mark() or ()) for table in tables}


def lags_parent(warehouse: Warehouse) -> bool:
    """Whether it is a subset that may lack some of its parent's changes."""
    return Origin.of(warehouse) is not None and current_parent(warehouse) is None


def current_parent(child: Warehouse) -> Warehouse | None:
    """The parent of a subset, if the subset reflects its posts as they are now."""
    origin = Origin.of(child)
    if not origin or not origin.marks:
        return None
    try:
        parent = origin.open_parent(child)
    except (UserError, OSError):
        return None
    return parent if origin.marks == marks_of(parent, (all_tables()[name] for name in origin.marks)) else None
