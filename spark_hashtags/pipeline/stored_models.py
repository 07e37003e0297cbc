"""Fit seldom, score often: a trained model is kept in a table, and used at later cutoffs until it is stale.

A model is stale once it is five weeks old or has missed a twentieth of the archive's length, whichever comes first. It
is also stale if the posts that it learned from, the lists, its settings or its method have changed.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pyspark.sql import functions as F

from spark_hashtags.common.digest import digest
from spark_hashtags.pipeline.stage import Task
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.span import ArchiveSpan

LONGEST_USE, _SHARE_MISSED = timedelta(weeks=5), 0.05
_MOST_TRIED = 50


class StoredModel(NamedTuple):
    as_of: datetime  # up to which it learned
    row: dict[str, Any]


def shelf_life(task: Task, as_of: datetime) -> timedelta:
    """How old something that was learned from this archive may be at a cutoff."""
    span = ArchiveSpan.of(task.run.post_days.times())
    return min(LONGEST_USE, _SHARE_MISSED * (as_of - span.first)) if span else timedelta(0)


@dataclass(frozen=True)
class ModelStore:
    """The models of one table, which has a row for each cutoff and the column FINGERPRINT."""

    task: Task
    table: Table
    inputs: Sequence[Table]
    recipe: object  # the settings and the method's number, which decide the model together with the inputs

    def fresh(self, as_of: datetime, *, same_cutoff: bool = False) -> StoredModel | None:
        """The latest that is not stale at a cutoff. One of the `same_cutoff` is just what training would give."""
        oldest = as_of if same_cutoff else as_of - shelf_life(self.task, as_of)
        found = self._newest_first(oldest, as_of)
        return next((one for one in found if one.row["fingerprint"] == self._fingerprint(one.as_of)), None)

    def latest(self, as_of: datetime, usable: Callable[[StoredModel], object] = bool) -> StoredModel | None:
        """However old or stale it is."""
        return next(filter(usable, self._newest_first(None, as_of)), None)

    def put(self, as_of: datetime, row: Mapping[str, object] | None) -> None:
        """Without a row, an earlier model of that cutoff is only removed."""
        warehouse = self.task.run.warehouse
        stamps = {"as_of": as_of, "run_id": self.task.run.run_id, "fingerprint": self._fingerprint(as_of)}
        warehouse.replace(self.table, warehouse.rows(self.table, [{**row, **stamps}] if row else []), as_of=as_of)

    def _newest_first(self, oldest: datetime | None, newest: datetime) -> list[StoredModel]:
        if not self.task.run.warehouse.exists(self.table):
            return []
        rows = self.task.run.warehouse.read(self.table).where(F.col("as_of") <= F.lit(newest))
        rows = rows.where(F.col("as_of") >= F.lit(oldest)) if oldest else rows
        found = rows.orderBy(F.desc("as_of")).limit(_MOST_TRIED).toArrow().to_pylist(maps_as_pydicts="strict")
        return [StoredModel(row["as_of"], row) for row in found]

    def _fingerprint(self, as_of: datetime) -> int:
        return digest((self.recipe, self.task.hashes(self.inputs, as_of)))
