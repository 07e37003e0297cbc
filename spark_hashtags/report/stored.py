"""The tables as the pages see them, and their rows as plain values."""

import copy
import re
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from spark_hashtags.report.database import connect, literal, naive, select
from spark_hashtags.report.sources import POST_COLUMNS, TEXT_COLUMNS, Source, run_columns, source_of
from spark_hashtags.report.values import Record, plain
from spark_hashtags.warehouse.latest import Latest, StoredRun, series_columns
from spark_hashtags.warehouse.post_days import PostDays
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse
from spark_hashtags.warehouse.tables import all_tables
from spark_hashtags.warehouse.tables.ingest import POSTS

# A row for each hashtag of each post, to write after FROM.
USES = """(
    SELECT unnest(hashtags) AS hashtag, post_id, user_id, created_at, coalesce(is_repost, false) AS is_repost FROM posts
)"""
# A warehouse that is not yet migrated does not say who has opted out, but only these authors can have.
OPTING_OUT = "^(mastodon|bluesky):"
_MOST_KEPT_BYTES = 32 << 20
_PREFERRED_MODELS = ("ranker", "integrated")
_RELATION = re.compile(r"\b(?:FROM|JOIN)\s+(\w+)")


class Stored:
    """The warehouse at a cutoff, in DuckDB's SQL. Several threads may query it at once.

    A query can name, after FROM or JOIN:
    - `posts`: those before the cutoff, without their text, and `all_posts`;
    - any other table, whole;
    - `latest_NAME`: a table of results at its own cutoff, since each job may have run at another.
    """

    def __init__(
        self, source: Source, latest: Latest, as_of: datetime, scratch: Path, *, is_served: bool = False
    ) -> None:
        """One that `is_served` keeps small tables in memory, and shows results even of a cutoff after `as_of`."""
        self.as_of = as_of
        self.find_quotes: Callable[[Collection[str]], dict[str, str]] | None = None  # a quicker way than the files
        self._source = source
        self._latest = latest
        self._is_served = is_served
        self._connection = connect(scratch)
        self._views: set[str] = set()
        self._cutoffs: dict[Table, dict[tuple, datetime]] = {}
        self._lock = threading.RLock()
        self._cursor: duckdb.DuckDBPyConnection | None = None

    @contextmanager
    def private(self) -> Iterator["Stored"]:
        """A copy for one thread, which can be narrowed and interrupted."""
        own = copy.copy(self)
        with self._connection.cursor() as own._cursor:
            yield own

    def narrow(self, posts: pa.Table) -> None:
        """Let a private copy's `posts` be only these. The page of one hashtag or user needs no others."""
        assert self._cursor
        self._cursor.register("given", posts)
        rows = "SELECT * REPLACE (make_timestamp(epoch_us(created_at)) AS created_at) FROM given"
        self._cursor.execute(f"CREATE OR REPLACE TEMP TABLE posts AS {rows}")

    def interrupt(self) -> None:
        """From another thread, end the query that a private copy is running."""
        if self._cursor:
            self._cursor.interrupt()

    def arrow(self, query: str, **values: object) -> pa.Table:
        """`$name` stands for a value, `$as_of` for the cutoff, and `IN $name` for a collection of strings."""
        for name in _RELATION.findall(query):
            self._define(name)
        given: dict[str, object] = {}
        for name, value in {"as_of": self.as_of, **values}.items():
            if isinstance(value, list | tuple | set | frozenset):
                value = sorted(value)
                members = f"SELECT unnest(${name}::VARCHAR[])"
                if len(set(value)) == 1:  # a scan can test for one value, with no join
                    members, value = f"${name}", value[0]
                query = re.sub(rf"IN \${name}\b", f"IN ({members})", query)
            if re.search(rf"\${name}\b", query):
                given[name] = naive(value) if isinstance(value, datetime) else value
        if self._cursor:
            return self._cursor.sql(query, params=given).to_arrow_table()
        with self._connection.cursor() as cursor:
            return cursor.sql(query, params=given).to_arrow_table()

    def rows(self, query: str, **values: object) -> list[Record]:
        return [plain(row) for row in self.arrow(query, **values).to_pylist(maps_as_pydicts="strict")]

    def column(self, query: str, **values: object) -> list[Any]:
        return plain(self.arrow(query, **values)[0].to_pylist())

    def value(self, query: str, **values: object) -> Any:
        """The first cell; None if there is no row."""
        return next(iter(self.column(query, **values)), None)

    def _define(self, name: str) -> None:
        table = all_tables().get(name.removeprefix("latest_").removeprefix("all_"))
        if table is None or name in self._views:
            return
        with self._lock, self._connection.cursor() as cursor:
            if name == "posts":
                self._define("all_posts")
                query = f"FROM all_posts WHERE created_at < {literal(self.as_of)}"
            elif name.startswith("latest_"):
                query = self._latest_rows(cursor, table)
            else:
                names = POST_COLUMNS if table is POSTS else table.column_names
                query = select(cursor, table, self._source.files(table), names)
            # A query that opens no file starts sooner, which counts when a page takes twenty.
            is_kept = self._is_served and table is not POSTS and self._bytes_of(table) <= _MOST_KEPT_BYTES
            cursor.execute(f"CREATE {'TABLE' if is_kept else 'VIEW'} IF NOT EXISTS {name} AS {query}")
            self._views.add(name)

    def _bytes_of(self, table: Table) -> int:
        return sum(Path(file.path).stat().st_size for file in self._source.files(table))

    def _latest_rows(self, cursor: duckdb.DuckDBPyConnection, table: Table) -> str:
        cutoffs = self.cutoffs(table)
        files = self._source.files(table, set(cutoffs.values())) if cutoffs else []
        keys = [*series_columns(table), "as_of"]
        choices = (
            " AND ".join(f"{key} = {literal(value)}" for key, value in zip(keys, (*series, cutoff), strict=True))
            for series, cutoff in cutoffs.items()
        )
        return f"FROM ({select(cursor, table, files, table.column_names)}) WHERE {' OR '.join(choices) or 'false'}"

    def cutoffs(self, table: Table) -> dict[tuple, datetime]:
        """By series, the cutoff of the rows that are shown. It is that of the view `latest_NAME`, up to `as_of`."""
        with self._lock:
            if table not in self._cutoffs:
                sources = [all_tables()[name] for name in table.cutoffs_from]
                runs = [run for source in sources for run in self._runs(source)] or self._runs(table)
                allowed = {
                    series: [one for one in ranked if self._is_served or one <= self.as_of]
                    for series, ranked in self._latest.ranked(table, runs).items()
                }
                self._cutoffs[table] = {series: ranked[-1] for series, ranked in allowed.items() if ranked}
            return self._cutoffs[table]

    def _runs(self, table: Table) -> list[StoredRun]:
        rows = self._source.runs(table)
        if rows is None:
            rows = self.arrow(f"SELECT DISTINCT {', '.join(run_columns(table))} FROM {table.name}").to_pylist()
        return [
            StoredRun(
                tuple(row[name] for name in series_columns(table)),
                naive(row["as_of"]).replace(tzinfo=UTC),
                row["run_id"],
            )
            for row in rows
        ]

    def cutoff(self, table: Table) -> datetime | None:
        """The newest of `cutoffs`; None if the table's job has not run."""
        return max(self.cutoffs(table).values(), default=None)

    def best_model(self, table: Table) -> str | None:
        """The recommender whose rows of a table are shown: of those that ran last, the default one."""
        models = sorted(model for (model,), cutoff in self.cutoffs(table).items() if cutoff == self.cutoff(table))
        return next((name for name in (*_PREFERRED_MODELS, *models) if name in models), None)

    def quotes(self, post_ids: Collection[str]) -> dict[str, str]:
        """The text of those of the posts that may be quoted. It is the pages' only way to a post's words."""
        if not post_ids:
            return {}
        if self.find_quotes:
            return self.find_quotes(post_ids)
        with self._connection.cursor() as cursor:
            rows = select(cursor, POSTS, self._source.text_files(post_ids), TEXT_COLUMNS)
        may_quote = f"coalesce(quotable, NOT regexp_matches(user_id, '{OPTING_OUT}'))"
        query = f"SELECT post_id, text FROM ({rows}) WHERE post_id IN $ids AND {may_quote}"
        return {row["post_id"]: row["text"] for row in self.rows(query, ids=set(post_ids))}

    def names(self, user_ids: Collection[str]) -> dict[str, str]:
        """The handles that users had at the cutoff, where known."""
        query = """
            SELECT user_id, user_name, listed_name, coalesce(named_at >= $as_of, false) AS is_later
            FROM users WHERE user_id IN $ids ORDER BY user_id"""
        users = self.rows(query, ids=set(user_ids))
        found = {user["user_id"]: user["listed_name" if user["is_later"] else "user_name"] for user in users}
        if later := [user["user_id"] for user in users if user["is_later"]]:
            query = """
                SELECT user_id, max((created_at, user_name))[2] AS name FROM (
                    SELECT user_id, user_name, created_at FROM posts
                    UNION ALL
                    SELECT user_id, user_name, first_at FROM user_names WHERE origin = 'notices' AND first_at < $as_of
                ) WHERE user_id IN $ids AND user_name IS NOT NULL GROUP BY user_id"""
            found |= {row["user_id"]: row["name"] for row in self.rows(query, ids=later)}
        return {user: name for user, name in found.items() if name}


@contextmanager
def opened(warehouse: Warehouse, as_of: datetime) -> Iterator[Stored]:
    with TemporaryDirectory(prefix="spark-hashtags-") as scratch:
        latest = Latest.of(warehouse.note, PostDays(warehouse).times())
        yield Stored(source_of(warehouse, Path(scratch)), latest, as_of, Path(scratch) / "spill")
