"""How far `watch` has come in a warehouse."""

from datetime import datetime

from pydantic import BaseModel

from spark_hashtags.live.watch.feed import Position
from spark_hashtags.warehouse.store import NOTES, Warehouse

_NOTE = "watch"
# What may name people: the state of the alerts, and the webhook's queue. `erase` deletes it, and it is built again.
PRIVATE = f"{NOTES}/watch"


class Progress(BaseModel):
    """It names no person. It is saved after the commits that it records, so a kill only repeats work."""

    positions: dict[str, Position] = {}  # by feed
    until: datetime | None = None  # the alerts before this are stored, and final
    history_until: datetime | None = None  # the end of the posts that were there first; their alerts are no news
    announced: list[int] = []  # hashes of the alerts from `until` on that the end of a run has announced already
    cutoffs: list[datetime] = []  # the one under which our alerts are stored; two while they are being moved
    ticks: int = 0  # since the last housekeeping
    tidied_at: float = 0.0
    checkpoints: dict[str, int] = {}  # by table, the version at the last housekeeping

    @classmethod
    def of(cls, warehouse: Warehouse) -> "Progress | None":
        note = warehouse.note(_NOTE)
        return cls.model_validate(note) if note else None

    def save(self, warehouse: Warehouse) -> None:
        warehouse.write_note(_NOTE, self.model_dump(mode="json"))
