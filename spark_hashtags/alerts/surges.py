"""Describe each surge as a whole: its extent, its users and its signs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_hashtags.alerts import reasons, staged
from spark_hashtags.alerts.detector import Detector, Episode, Row
from spark_hashtags.alerts.levels import QUIET
from spark_hashtags.alerts.staged import Crew, Crews
from spark_hashtags.alerts.tables import SURGE_USERS, SURGES
from spark_hashtags.alerts.uses import MICROS, example_posts, seconds_of
from spark_hashtags.common.arrays import find
from spark_hashtags.data.coverage import DAY, Coverage
from spark_hashtags.runtime.arrow import arrow_schema
from spark_hashtags.warehouse.schema import AS_OF, RUN_ID, Table


class Surges(NamedTuple):
    """Rows of the two tables, without `as_of` and `run_id`."""

    surges: pa.Table
    surge_users: pa.Table


class _Extent(NamedTuple):
    episode: Episode
    uses: pa.Table
    has_ended: bool


def schema_of(table: Table) -> pa.Schema:
    """The columns that the library fills."""
    return pa.schema([one for one in arrow_schema(table.schema) if one.name not in (AS_OF.name, RUN_ID.name)])


def ddl_of(table: Table) -> str:
    return ", ".join(f"{column.name} {column.type}" for column in table.columns if column not in (AS_OF, RUN_ID))


def as_table(table: Table, rows: Iterable[Row]) -> pa.Table:
    """In order of time."""
    ordered = sorted(rows, key=lambda row: (row["raised_at"], row["hashtag"], row.get("kind")))
    return pa.Table.from_pylist(ordered, schema_of(table))


def describe(
    detector: Detector, crews: Crews, coverage: Coverage, since: int, tags: Collection[int] | None = None
) -> Surges:
    """The surges that were raised from the second `since` on, of all hashtags or of those with these keys."""
    by_tag = defaultdict(list)
    for episode in sorted(detector.episodes, key=lambda one: one.micros):
        if tags is None or episode.tag in tags:
            by_tag[episode.tag].append(episode)
    extents = (one for episodes in by_tag.values() for one in _extents(detector, coverage, episodes))
    described = [_describe(one, crews) for one in extents if one.episode.micros >= since * MICROS]
    described.sort(key=lambda pair: (pair[0]["raised_at"], pair[0]["hashtag"]))
    schema = schema_of(SURGE_USERS)
    users = [pa.table([columns[name] for name in schema.names], schema=schema) for _, columns in described]
    return Surges(
        as_table(SURGES, (row for row, _ in described)),
        pa.concat_tables([schema.empty_table(), *users]).combine_chunks(),
    )


def _extents(detector: Detector, coverage: Coverage, episodes: list[Episode]) -> Iterator[_Extent]:
    """One hashtag's surges, each with the mark of a rush that began within it; and then its other marked rushes."""
    marks = [one for one in episodes if one.rush is not None]
    for episode in (one for one in episodes if one.rush is None):
        extent = _extent(detector, coverage, episode)
        clock = extent.uses["clock"].to_numpy()
        if mark := next((one for one in marks if clock[0] <= one.rush <= clock[-1]), None):
            marks.remove(mark)
            extent = extent._replace(episode=episode._replace(rush=mark.rush, evidence=mark.evidence))
        yield extent
    yield from (_extent(detector, coverage, mark) for mark in marks)


def _extent(detector: Detector, coverage: Coverage, episode: Episode) -> _Extent:
    """It lasts while the users of the last 24 hours stay at its bar, and until the hashtag could surge again."""
    second = episode.micros // MICROS
    raised, limit, now = coverage.clock(np.array([second, second + QUIET, detector.until - 1])).tolist()
    after = raised - DAY if episode.rush is None else episode.rush - 1
    uses = detector.window.rows(episode.tag, after, limit)
    clock = np.append(uses["clock"].to_numpy(), min(now, limit))
    # Counted just before each use too, since a new rush may restore the level within one second.
    tags = np.full(len(clock), episode.tag)
    users = np.minimum(*(detector.window.at(tags, clock - back).users(DAY) for back in (0, 1)))
    under = np.flatnonzero((users < episode.bar) & (clock > raised))
    return _Extent(episode, uses.slice(0, under[0]) if len(under) else uses, len(under) > 0 or now >= limit)


def _describe(extent: _Extent, crews: Crews) -> tuple[Row, dict[str, object]]:
    episode, uses, has_ended = extent
    rush = staged.measure(uses, start=episode.rush)
    began = int(seconds_of(uses)[uses["clock"].to_numpy().searchsorted(rush.start)])
    signs = rush.signs._replace(returning_users=crews.returning(Crew.of(began, rush.crew), began))
    micros = uses["micros"].to_numpy()
    key = {"hashtag": uses["hashtag"][0].as_py(), "started_at": int(micros[0]), "raised_at": episode.micros}
    row = {
        **key,
        **signs._asdict(),
        "ended_at": int(micros[-1]) if has_ended else None,
        "posts": len(uses),
        "usual_users": episode.usual,
        "staged": episode.rush is not None,
        "evidence": episode.evidence and reasons.lasting_evidence(signs, episode.evidence),
        "example_posts": example_posts(uses.filter(uses["clock"].to_numpy() >= rush.start)),
    }
    keys, firsts, posts = np.unique(uses["user"].to_numpy(), return_index=True, return_counts=True)
    order = np.argsort(firsts)
    users = {
        **{name: pa.repeat(value, len(keys)) for name, value in key.items()},
        "user_id": uses["user_id"].take(firsts[order]),
        "first_at": pa.array(micros[firsts[order]]),
        "post_id": uses["post_id"].take(firsts[order]),
        "posts": pa.array(posts[order]),
        "in_rush": pa.array(find(rush.crew, keys[order]) >= 0),
    }
    return row, users
