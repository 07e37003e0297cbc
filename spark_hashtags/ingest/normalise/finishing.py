"""From the raw posts of one file to posts and rejects, with what only several of its records together can show."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow.compute as pc

from spark_hashtags.ingest.limits import MAX_UNDECIDED_DATES
from spark_hashtags.ingest.normalise import audience, ids
from spark_hashtags.ingest.normalise.arrays import values_of
from spark_hashtags.ingest.normalise.post_columns import BatchBuilder
from spark_hashtags.ingest.normalise.posts import build_post
from spark_hashtags.ingest.normalise.times import Clock, UndecidedDateError
from spark_hashtags.ingest.reading import Reading, add_distinct
from spark_hashtags.ingest.records import (
    BadRecordError,
    Notice,
    Post,
    Raw,
    RawBatch,
    RawPost,
    Record,
    Reject,
    UnreadableError,
    shown,
)

_SAMPLE = 300
_MANY_AUTHORS, _MOST_AUTHORS = 50, 5_000


def finished(found: Iterable[Record | Raw], reading: Reading) -> Iterator[Record]:
    """Raw posts become posts or rejects. One whose date is ambiguous waits for a date that is not."""
    found = islice(found, reading.limit)
    first, sample = _opening(found)
    finisher = _Finisher(reading, _rounded_fields(sample))
    undecided: list[RawPost] = []
    for record in finisher.unbatched(chain(first, found)):
        if not isinstance(record, RawPost):
            yield record
        else:
            try:
                yield finisher.finish(record)
            except UndecidedDateError:
                undecided.append(record)
                if len(undecided) == MAX_UNDECIDED_DATES:
                    break
        if undecided and finisher.clock.day_first is not None:
            yield from map(finisher.finish, undecided)
            undecided.clear()
    if undecided:
        raise UnreadableError(
            f"the date {shown(undecided[0].fields['created_at'])} on line {undecided[0].position} "
            "can be read two ways; add --date-order day-first or --date-order month-first"
        )
    finisher.close()


def _opening(found: Iterator[Record | Raw]) -> tuple[list[Record | Raw], dict[str, list[object]]]:
    """Take the first records, and return them with the values of each of their fields of ids."""
    first, room = [], _SAMPLE
    sample: dict[str, list[object]] = defaultdict(list)
    while room > 0 and (record := next(found, None)) is not None:
        first.append(record)
        if isinstance(record, RawBatch):
            for name, column in record.fields.items():
                if name.endswith("_id") or name == "user":
                    sample["user_id" if name == "user" else name] += values_of(column[:room])
        elif isinstance(record, RawPost):
            for name in filter(_names_an_id, record.fields):
                sample[name].append(record.fields[name])
        room -= len(record.is_plain) if isinstance(record, RawBatch) else 1
    return first, sample


def _names_an_id(field: str) -> bool:
    return field.endswith("_id") and field != "alias_id"


def _rounded_fields(values: dict[str, list[object]]) -> list[str]:
    """The fields whose ids were rounded and filled with zeros. Mostly that befalls all, but some tools spare some."""
    if ids.zero_filled(chain(*values.values())):
        return list(values)
    return [name for name in values if name.endswith("post_id") and ids.zero_filled(values[name])]


class _Finisher:
    def __init__(self, reading: Reading, rounded: list[str]) -> None:
        self._options, self._report, self._rounded = reading.options, reading.report, rounded
        self.clock = Clock(self._options.timezone, self._options.date_order, self._report.note)
        self._posts, self._has_text = 0, False
        self._has_user_ids = False  # beside handles
        self._authors: set[str] = set()  # of the first posts

    def unbatched(self, found: Iterable[Record | Raw]) -> Iterator[Record | RawPost]:
        """Each raw batch becomes a batch of posts, and the raw posts of its unusual rows."""
        for record in found:
            if not isinstance(record, RawBatch):
                yield record
                continue
            is_built = np.zeros_like(record.is_plain)
            if not self._rounded:
                builder = BatchBuilder(record, self.clock, self._report, self._default_author)
                batch, is_built = builder.build(), builder.is_built
                if batch.num_rows:
                    first = batch["user_id"][: _MOST_AUTHORS - self._posts]
                    self._posts += len(first)
                    self._authors.update(first.unique().to_pylist())
                    self._has_text = self._has_text or pc.max(pc.binary_length(batch["text"])).as_py() > 0
                    named = pc.and_not(batch["user_name"].is_valid(), batch["by_handle"])
                    self._has_user_ids |= named.true_count > 0
                    yield batch
            yield from record.rows(np.flatnonzero(~is_built))

    def finish(self, raw: RawPost) -> Post | Notice | Reject:
        fields = raw.fields
        if fields.get("is_advert"):
            self._report.note("adverts were left out, and are counted among the notices")
            return Notice()
        if audience.is_private(fields):
            add_distinct(self._report.used_options, "include_private")
            if not self._options.include_private:
                self._report.note("posts that are neither public nor unlisted were left out (--include-private)")
                return Notice()
        try:
            for name in self._rounded:
                if name in fields:
                    fields[name] = ids.without_filled_zeros(fields[name])
            is_blank = self._options.default_time and not (fields.get("user_id") or fields.get("user_name"))
            if is_blank or ("user_id" not in fields and "user_name" not in fields):
                fields["user_name"] = self._default_author()
            post = build_post(fields, self.clock, self._report)
        except BadRecordError as error:
            place = f"item {raw.item}: " if raw.item else ""
            return Reject(raw.position, f"{place}{error}", recognised=True)
        if self._posts < _MOST_AUTHORS:
            self._posts += 1
            self._authors.add(post.user_id)
        self._has_text = self._has_text or bool(post.text)
        self._has_user_ids |= bool(post.user_name) and not post.by_handle
        return post

    def _default_author(self) -> str:
        if not self._options.author:
            raise BadRecordError("the post has no author; if the file is one account's, name it with --author")
        add_distinct(self._report.used_options, "author")
        self._report.note(f"posts that name no author were given to {shown(self._options.author)} (--author)")
        return self._options.author

    def close(self) -> None:
        """Report what was assumed, and a table whose result is implausible."""
        report = self._report
        self.clock.finish()
        report.used_zone |= self.clock.used_zone
        report.used_date_order |= self.clock.used_date_order
        if report.layouts and self._posts and not self._has_text:
            report.note("every text is empty; name the column that holds it with --column text=NAME")
        if report.layouts and not self._has_user_ids and len(self._authors) == self._posts >= _MANY_AUTHORS:
            report.note("each post has an author of its own, so that column may be wrong; see --column user_name=NAME")
