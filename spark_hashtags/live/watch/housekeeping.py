"""What keeps a watch of weeks level: merging files, dropping what is past its retention, and shortening the logs."""

import re
import time
from datetime import datetime
from pathlib import Path

import deltalake

from spark_hashtags.alerts.tables import SURGE_USERS
from spark_hashtags.common.weeks import DAY
from spark_hashtags.live.watch.progress import Progress
from spark_hashtags.pipeline.run import Run
from spark_hashtags.runtime.delta_log import suits_deltalake
from spark_hashtags.warehouse import upkeep
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse, sql_literal
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POST_COPIES, POSTS, SOURCE_FILES, USER_NAMES

TICKS = 30  # from one housekeeping to the next
_TABLES = (
    *("posts", "post_copies", "users", "user_names", "notices", "tombstones", "rejects", "source_files", "gaps"),
    *("alerts", "surges", "surge_users", "forecast_reach", "runs"),
)
_DATED_BY = {POSTS: "created_at", POST_COPIES: "created_at", USER_NAMES: "last_at", SURGE_USERS: "first_at"}
# A collected file, the new lines of a growing one, or a part of a replay.
_OUR_FILE = re.compile(
    r"^/.*(/(bluesky|mastodon)-\d{8}T\d{6}Z-[\d-]+\.jsonl\.gz|\.from-\d+\.\w+|replay-\w+-\d+s\.parquet)$"
)
_FOLDED = "earlier ticks of watch"
_MOST_FILE_RECORDS = 500
_COUNTS = ("records", "posts", "duplicates", "notices", "rejects", "deleted", "size", "cut_posts")


def keep_house(run: Run, progress: Progress, oldest: datetime | None) -> None:
    """Replaced files and commits stay until the next housekeeping, so a query that is running can finish.

    That also bounds how long a deleted post lies in a replaced file.
    """
    warehouse = run.warehouse
    tables = [table for name in _TABLES if warehouse.exists(table := all_tables()[name])]
    if oldest:
        for table in (table for table in tables if table in _DATED_BY):
            too_old = f"{_DATED_BY[table]} < {sql_literal(oldest)}"
            if not warehouse.read(table).where(too_old).isEmpty():
                warehouse.changing(table).delete(too_old)
    _fold_file_records(warehouse)
    for table in tables:
        upkeep.compact(warehouse, table)
    upkeep.vacuum(warehouse, tables, (time.time() - progress.tidied_at) / DAY)
    for table in tables:
        _shorten_log(warehouse, table, progress)
    progress.ticks = 0
    progress.tidied_at = time.time()


def _fold_file_records(warehouse: Warehouse) -> None:
    """Every ingest reads `source_files`, which gains a row a tick. Those of our own files that are gone become one."""
    rows = warehouse.delta(SOURCE_FILES).read_small() if warehouse.exists(SOURCE_FILES) else []
    gone = [
        row
        for row in rows
        if row["source"] == _FOLDED or (_OUR_FILE.search(row["source"]) and not Path(row["source"]).exists())
    ]
    if len(gone) > _MOST_FILE_RECORDS:
        newest = max(gone, key=lambda row: row["modified_at"])
        sums = {name: sum(row[name] or 0 for row in gone) for name in _COUNTS}
        folded = newest | sums | {"source": _FOLDED, "status": "read", "fingerprint": 0, "checksum": 0, "notes": []}
        names = {row["source"] for row in gone}
        kept = [row for row in rows if row["source"] not in names]
        warehouse.overwrite(SOURCE_FILES, warehouse.rows(SOURCE_FILES, [*kept, folded]))


def _shorten_log(warehouse: Warehouse, table: Table, progress: Progress) -> None:
    """Write a checkpoint, and delete the commits before the previous one. Elsewhere Spark does this, after 30 days."""
    root: Path | None = warehouse.folder.local
    if root is None or not suits_deltalake(root / table.name):
        return
    stored = deltalake.DeltaTable(root / table.name)
    log, previous = root / table.name / "_delta_log", progress.checkpoints.get(table.name, 0)
    if stored.version() != previous:
        stored.create_checkpoint()
    if any(log.glob(f"{previous:020}.checkpoint*")):
        for path in sorted(log.iterdir()):
            number = path.name.lstrip(".").partition(".")[0]
            if number.isdigit() and int(number) < previous:
                path.unlink()
    progress.checkpoints[table.name] = stored.version()
