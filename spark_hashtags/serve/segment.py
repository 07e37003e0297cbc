"""An index of up to some hundred thousand posts. It lives in nameless temporary files, which end with the process."""

import mmap
from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, field
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from spark_hashtags.common.weeks import DAY
from spark_hashtags.serve.words import Search, Term, word_sequence
from spark_hashtags.warehouse.post_days import Day

_FEW = 8  # values are looked up one by one


@dataclass(frozen=True)
class Criteria:
    """What a post must have. For a collection, any one of its values does; None asks nothing."""

    search: Search = field(default_factory=lambda: Search([], []))
    hashtags: tuple[Collection[str], ...] = ()  # one from each
    users: tuple[Collection[str], ...] = ()
    language: str | None = None
    since: int | None = None  # microseconds since 1970
    until: int | None = None
    post_ids: Collection[str] | None = None


def mapped(table: pa.Table) -> pa.Table:
    """The same table in a mapped file, so that the system decides how much of it stays in memory."""
    with TemporaryFile() as file:
        with pa.ipc.new_stream(file, table.schema) as stream:
            stream.write(table.combine_chunks())
        file.flush()
        return pa.ipc.open_stream(pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))).read_all()


class Postings:
    """For each distinct value of an array, in sorted order, the ascending places that have it."""

    def __init__(self, values: pa.DictionaryArray, places: np.ndarray | None = None) -> None:
        order = pc.sort_indices(values.dictionary).to_numpy()
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        codes = rank[values.indices.to_numpy()]
        # Transposing a sparse matrix is a counting sort.
        rows = np.arange(len(codes) + 1, dtype=np.int32)
        sorted_ = csr_array((np.ones(len(codes), bool), codes, rows), (len(codes), max(1, len(order)))).tocsc()
        self.values = values.dictionary.take(order)
        self.starts = sorted_.indptr[: len(order) + 1]
        found = sorted_.indices if places is None else places[sorted_.indices]
        self.places = mapped(pa.table({"places": found.astype(np.int32)}))[0].to_numpy()

    def _first_from(self, value: str) -> int:
        return bisect_left(self.values, value, key=lambda one: one.as_py())

    def of(self, value: str, is_prefix: bool = False) -> np.ndarray:
        first = self._first_from(value)
        stop = self._first_from(value + ("\U0010ffff" if is_prefix else "\0"))
        places = self.places[self.starts[first] : self.starts[stop]]
        return np.sort(places) if stop - first > 1 else places

    def of_any(self, values: Collection[str]) -> np.ndarray:
        """In no order."""
        if len(values) <= _FEW:
            return np.concatenate([self.places[:0], *map(self.of, values)])
        wanted = pc.is_in(self.values, pa.array(values, self.values.type)).to_numpy(zero_copy_only=False)
        return self.places[np.repeat(wanted, np.diff(self.starts))]

    def counts(self, chosen: np.ndarray) -> pa.Table:
        """(value, count) of the values at the places that a mask chooses."""
        counts = np.diff(np.concatenate([[0], np.cumsum(chosen[self.places], dtype=np.int32)])[self.starts])
        return pa.table({"value": self.values, "count": counts}).filter(counts > 0)


class Segment:
    """`posts` are in order of time. Their text is null where it may not be quoted."""

    def __init__(self, posts: pa.Table) -> None:
        posts = posts.sort_by([("created_at", "ascending"), ("post_id", "ascending")]).combine_chunks()
        columns = {name: posts[name].chunk(0) for name in posts.column_names}
        words, self._word_starts = word_sequence(pc.if_else(columns["indexable"], columns["text"], None))
        self._words = Postings(words)
        tags = columns["hashtags"]
        self.hashtags = Postings(tags.flatten().dictionary_encode(), pc.list_parent_indices(tags).to_numpy())
        self.users = Postings(columns["user_id"].dictionary_encode())
        self._languages = Postings(pc.fill_null(columns["language"], "").dictionary_encode())
        self.posts = mapped(pa.table(columns | {"text": pc.if_else(columns["quotable"], columns["text"], None)}))
        self.times = self.posts["created_at"].cast(pa.int64()).to_numpy()
        seconds = self.times // 10**6
        days, firsts, counts = np.unique(seconds // DAY, return_index=True, return_counts=True)
        each = zip(counts.tolist(), seconds[firsts].tolist(), seconds[firsts + counts - 1].tolist(), strict=True)
        self.days = {day: Day(*counted) for day, counted in zip(days.tolist(), each, strict=True)}

    def matching(self, criteria: Criteria) -> np.ndarray:
        """A mask of the posts."""
        chosen = np.zeros(len(self.times), bool)
        first = 0 if criteria.since is None else np.searchsorted(self.times, criteria.since)
        stop = len(chosen) if criteria.until is None else np.searchsorted(self.times, criteria.until)
        if first >= stop:
            return chosen
        chosen[first:stop] = True
        for hashtags in criteria.hashtags:
            chosen &= self._mask(self.hashtags.of_any(hashtags))
        for users in criteria.users:
            chosen &= self._mask(self.users.of_any(users))
        if criteria.language:
            chosen &= self._mask(self._languages.of(criteria.language))
        if criteria.post_ids is not None and chosen.any():
            chosen &= pc.is_in(self.posts["post_id"], pa.array(criteria.post_ids, pa.string())).to_numpy()
        for choices in criteria.search.required:
            if chosen.any():
                chosen &= self._mask(np.concatenate([self._having(term) for term in choices]))
        for term in criteria.search.excluded:
            chosen[self._having(term)] = False
        return chosen

    def _mask(self, rows: np.ndarray) -> np.ndarray:
        mask = np.zeros(len(self.times), bool)
        mask[rows] = True
        return mask

    def _having(self, term: Term) -> np.ndarray:
        """The rows that have a term, perhaps several times each."""
        if term.hashtag:
            return self.hashtags.of(term.hashtag)
        last = len(term.words) - 1
        # Where the phrase would start, by each of its words.
        starts = [self._words.of(word, term.is_prefix and at == last) - at for at, word in enumerate(term.words)]
        found, *others = sorted(starts, key=len)
        for other in others:
            found = found[other[np.searchsorted(other, found).clip(max=len(other) - 1)] == found]
        rows = np.searchsorted(self._word_starts, found, side="right") - 1
        return rows[found + last < self._word_starts[rows + 1]] if last else rows
