"""`build_post` for a whole batch of a table's rows.

A column with few distinct values, such as the authors, goes through the rules for rows once for each value. Ids, times
and texts have rules of their own for the usual cases. A row that is unusual in any way is left to `build_post`.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_hashtags.common import languages, text_rules
from spark_hashtags.ingest.limits import MAX_TEXT_CHARS
from spark_hashtags.ingest.normalise import audience, edges, ids, posts
from spark_hashtags.ingest.normalise.arrays import (
    as_text,
    distinct_rows,
    is_among,
    matches,
    patched,
    to_mask,
    values_of,
)
from spark_hashtags.ingest.normalise.batches import POST_SCHEMA, TEXT, TIME
from spark_hashtags.ingest.normalise.text_columns import Texts, cleaned
from spark_hashtags.ingest.normalise.time_columns import read_times
from spark_hashtags.ingest.normalise.times import Clock, UndecidedDateError, opening_time
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import BadRecordError, Fields, RawBatch

_AUTHOR = ("user_id", "user_name", "user", "name")
_MARKS = (
    *("kind", "is_repost", "is_reply", "is_quote", "is_bot", "is_advert"),
    *("visibility", "protected", "opted_out", "indexable", "quotable"),
)
_TARGETS = [name for names in edges.EDGE_FIELDS.values() for name in names[1:]]
_PLAIN_ID = "^[1-8][0-9]{0,18}$|^9[0-9]{0,17}$"  # it fits 63 bits


class BatchBuilder:
    """`default_author` gives the handle for a table that has no column of authors."""

    def __init__(self, raw: RawBatch, clock: Clock, report: Report, default_author: Callable[[], str]) -> None:
        self._raw, self._fields = raw, raw.fields
        self._clock, self._report, self._default_author = clock, report, default_author
        self._count = len(raw.is_plain)
        self.is_built = raw.is_plain.copy()  # the steps clear it for the rows that they leave to `build_post`

    def build(self) -> pa.RecordBatch:
        """The posts of the rows that are `is_built` once it has returned."""
        marks, mark = self._distinct(_MARKS)
        self.is_built &= ~np.array([bool(one.get("is_advert")) or audience.is_private(one) for one in marks])[mark]
        columns, on_bluesky = self._authors()
        post_ids, id_times = self._post_ids()
        text = cleaned(self._fields["text"])
        self.is_built &= pc.binary_length(self._fields["text"]).to_numpy() <= MAX_TEXT_CHARS
        self.is_built &= ~(to_mask(post_ids.is_null()) & to_mask(pc.equal(text, "")))
        self.is_built &= ~to_mask(pc.starts_with(post_ids, ids.BLUESKY))
        created_at = self._times(id_times)

        rows = self._rows(to_mask(post_ids.is_null()))
        parts = (columns["user_id"].take(rows).to_pylist(), created_at[rows].tolist(), text.take(rows).to_pylist())
        is_shown = pa.array([audience.may_be_shown(one) for one in marks]).take(mark)
        columns |= self._content(text, post_ids, on_bluesky, marks, mark) | {
            "post_id": patched(post_ids, rows, list(map(ids.derived_post_id, *parts))),
            "created_at": pa.array(created_at, TIME),
            "text": text,
            "language": self._languages(text),
            "quotable": is_shown,
            "indexable": is_shown,
            "is_bot": pa.array([one.get("is_bot") is True for one in marks]).take(mark),
            "account_created_at": self._each("account_created_at", opening_time, TIME),
            **{name: self._each(name, posts.count_of, pa.int64()) for name in ("followers", "followees")},
        }
        arrays = [columns.get(field.name) or pa.nulls(self._count, field.type) for field in POST_SCHEMA]
        batch = pa.RecordBatch.from_arrays(arrays, schema=POST_SCHEMA)
        return batch if self.is_built.all() else batch.filter(self.is_built)

    def _rows(self, mask: np.ndarray) -> np.ndarray:
        return np.flatnonzero(mask & self.is_built)

    def _cells(self, name: str, rows: np.ndarray) -> list[Any]:
        return values_of(self._fields[name].take(rows)) if name in self._fields else [None] * len(rows)

    def _distinct(self, names: tuple[str, ...]) -> tuple[list[Fields], np.ndarray]:
        found, number = distinct_rows({name: self._fields[name] for name in names if name in self._fields}, self._count)
        for fields in found:
            self._raw.settle(fields)
        return found, number

    def _each(self, name: str, rule: Callable[[Any], object], kind: pa.DataType) -> pa.Array:
        found, number = distinct_rows({name: self._fields[name]} if name in self._fields else {}, self._count)
        return pa.array([rule(fields.get(name)) for fields in found], kind).take(number)

    def _authors(self) -> tuple[dict[str, pa.Array], np.ndarray]:
        """Their columns, and where they are on Bluesky."""

        def author(fields: Fields) -> tuple[str | None, str | None, bool]:
            with suppress(BadRecordError):
                name = fields.get("user_name") if fields else self._default_author()
                return posts.author_of(fields.get("user_id"), name, self._report)
            return None, None, False

        found, number = self._distinct(_AUTHOR)
        user_ids, names, by_handle = zip(*map(author, found), strict=True)
        self.is_built &= np.array([user_id is not None for user_id in user_ids])[number]
        on_bluesky = [posts.is_on_bluesky(user_id or "", name) for user_id, name in zip(user_ids, names, strict=True)]
        columns = {
            "user_id": pa.array(user_ids, TEXT),
            "user_name": pa.array(names, TEXT),
            "by_handle": pa.array(by_handle),
        }
        return {name: column.take(number) for name, column in columns.items()}, np.array(on_bluesky)[number]

    def _post_ids(self) -> tuple[pa.Array, np.ndarray]:
        """The ids, and the time that each holds, or 0."""
        given = as_text(self._fields["post_id"], numbers=True) if "post_id" in self._fields else None
        given = pa.nulls(self._count, TEXT) if given is None else given
        is_plain = matches(given, _PLAIN_ID)
        numbers = pc.if_else(pa.array(is_plain), given, "0").cast(pa.int64()).to_numpy()
        id_times = np.where(numbers >= 10**16, ((numbers >> 22) + ids.SNOWFLAKE_EPOCH_MS) * 1000, 0)
        rows = self._rows(~is_plain & to_mask(self._fields.get("post_id", given).is_valid()))
        others: list[str | None] = []
        for row, cell in zip(rows.tolist(), self._cells("post_id", rows), strict=True):
            try:
                others.append(ids.exact_id(cell))
                id_times[row] = ids.time_in_id(others[-1]) or 0
            except BadRecordError:
                others.append(None)
                self.is_built[row] = False
        return patched(given, rows, others), id_times

    def _times(self, id_times: np.ndarray) -> np.ndarray:
        instants = read_times(self._fields["created_at"], self.is_built, id_times, self._clock)
        rows = self._rows(instants == 0)
        for row, cell in zip(rows.tolist(), self._cells("created_at", rows), strict=True):
            try:
                instants[row] = self._clock.read(cell, int(id_times[row]) or None)
            except (BadRecordError, UndecidedDateError):
                self.is_built[row] = False
        return instants

    def _languages(self, text: pa.Array) -> pa.Array:
        def stated(cell: object) -> str | None:
            return languages.stated_language(cell[0] if isinstance(cell, list) and cell else cell)

        codes = self._each("language", stated, TEXT)
        rows = self._rows(to_mask(codes.is_null()))
        codes = pc.if_else(pc.equal(codes, languages.NONE), None, codes)
        return patched(codes, rows, list(map(languages.identify, text.take(rows).to_pylist())))

    def _content(
        self, text: pa.Array, post_ids: pa.Array, on_bluesky: np.ndarray, marks: list[Fields], mark: np.ndarray
    ) -> dict[str, pa.Array]:
        """The hashtags, links and interactions."""
        texts, fields, constants = Texts(text), self._fields, self._raw.constants
        may_have_stump = texts.ends_in_ellipsis()

        hashtags, is_unsure = texts.hashtags()
        if "listed_hashtags" in fields:
            is_unsure |= pc.list_value_length(fields["listed_hashtags"]).to_numpy() > 0
        if constants["joins_hashtags"]:
            is_unsure |= to_mask(pc.match_substring(text, "#"))
        rows = self._rows(is_unsure | may_have_stump)
        cells = zip(
            self._cells("listed_hashtags", rows), *(one.take(rows).to_pylist() for one in (text, post_ids)), strict=True
        )
        tags = [
            posts.hashtags_of(None, listed, one, text_rules.without_stump(one), constants["joins_hashtags"], post_id)
            for listed, one, post_id in cells
        ]
        hashtags = patched(hashtags, rows, tags)

        links, is_unsure = texts.links()
        rows = self._rows(is_unsure | to_mask(fields["links"].is_valid()) if "links" in fields else is_unsure)
        links = patched(
            links, rows, list(map(posts.distinct_links, self._cells("links", rows), text.take(rows).to_pylist()))
        )

        def flag(*names: str) -> np.ndarray:
            return np.array([any(map(one.get, names)) for one in marks])[mark]

        found, is_unsure = texts.interactions(flag("is_repost"), constants["states_replies"])
        targets = [name for name in _TARGETS if name in fields]
        for name in targets:
            is_unsure |= ~is_among(fields[name], ids.MISSING)
        rows = self._rows(is_unsure | may_have_stump | on_bluesky | flag("is_reply", "is_quote"))
        others = []
        for row, one, *cells_of_targets in zip(
            rows.tolist(), text.take(rows).to_pylist(), *(self._cells(name, rows) for name in targets), strict=True
        ):
            try:
                stated = edges.stated_edges(marks[mark[row]] | dict(zip(targets, cells_of_targets, strict=True)))
            except BadRecordError:
                stated = {}
                self.is_built[row] = False
            whole = text_rules.without_stump(one)
            others.append(edges.interactions(whole, stated, None, constants["states_replies"], on_bluesky[row]))
        self._report.cut_posts += sum(map(text_rules.looks_cut, text.take(self._rows(texts.may_be_cut())).to_pylist()))
        return {"hashtags": hashtags, "links": links, "interactions": patched(found, rows, others)}
