"""Answer for the user's own texts, on the driver. With a current model this only reads the warehouse."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime

import pandas as pd
import pyarrow as pa
from pyspark.sql import functions as F

from spark_hashtags.common.frames import lookup
from spark_hashtags.common.spreadsheets import inert
from spark_hashtags.ingest.drafts import NOBODY
from spark_hashtags.ingest.records import Post
from spark_hashtags.pipeline.run import Run, locked
from spark_hashtags.pipeline.runner import Runner
from spark_hashtags.suggest.frames import DRAFTS
from spark_hashtags.suggest.model import Suggester
from spark_hashtags.suggest.stage import MODEL, stored_suggester
from spark_hashtags.suggest.training import drafts_with_habits
from spark_hashtags.warehouse.tables.ingest import POSTS, USERS

CSV_COLUMNS = ("post_id", "rank", "hashtag", "probability", "reason")
_DRAFTS_A_QUERY = 20_000


def current_suggester(runner: Runner) -> Suggester:
    """It takes the warehouse's hold only if the model has to be built."""
    run = runner.run
    with ExitStack() as stack:
        if not runner.freshness.is_stored(MODEL, runner.as_of, run.options):
            stack.enter_context(locked(run))
            runner.ensure(MODEL)
    with run.console.step("Loading the model"):
        return stored_suggester(run.warehouse, runner.as_of)


def known_authors(run: Run, names: Iterable[str]) -> dict[str, str]:
    """The id of each author that the warehouse has, whether named by id or by handle."""
    wanted, users = lookup(run.spark, name=sorted(set(names) - {NOBODY})), run.warehouse.read(USERS)
    by_handle = users.join(wanted, F.lower("user_name") == F.lower("name")).groupBy("name").agg(F.min("user_id"))
    by_id = users.join(wanted, F.col("user_id") == F.col("name")).select("name", "user_id")
    return {row[0]: row[1] for row in (*by_handle.collect(), *by_id.collect())}


def suggestions(
    run: Run, suggester: Suggester, drafts: Sequence[Post], as_of: datetime, n: int
) -> Iterator[pa.RecordBatch]:
    authors, posts = known_authors(run, (draft.user_id for draft in drafts)), run.warehouse.read(POSTS)
    if unknown := sorted({draft.user_id for draft in drafts} - {NOBODY, *authors}):
        others = f" or {len(unknown) - 1:,} others" if unknown[1:] else ""
        run.console.progress(f"Warning: the archive has no user {unknown[0]}{others}, so only the text counts.")
    for first in range(0, len(drafts), _DRAFTS_A_QUERY):
        part = (
            draft._replace(user_id=authors.get(draft.user_id, NOBODY)) for draft in drafts[first:][:_DRAFTS_A_QUERY]
        )
        table = pa.Table.from_pylist([draft._asdict() for draft in part], DRAFTS)
        yield from suggester.suggest(drafts_with_habits(table, posts, as_of), n)


def as_csv(rows: pd.DataFrame) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(CSV_COLUMNS)
    for row in rows.itertuples():
        writer.writerow((inert(row.post_id), row.rank, inert(row.hashtag), f"{row.probability:.4g}", row.reason))
    return text.getvalue()


def is_our_csv(head: bytes) -> bool:
    return head.startswith(",".join(CSV_COLUMNS).encode())
