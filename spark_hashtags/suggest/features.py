"""A draft's candidate hashtags, and the evidence for each. The drafts are rows of `with_habits`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ranges, ratio
from spark_hashtags.common.sparse import rank_in_run
from spark_hashtags.recommend.ranker.words import WORDS, as_words
from spark_hashtags.suggest.frames import TEXT_CHARS
from spark_hashtags.suggest.index import PostIndex, days_of, spaced, top_of_rows

Features = dict[str, np.ndarray]  # each has shape (candidates,)
_NEIGHBOURS = 100
_FROM_POSTS, _FROM_PROFILES, _FROM_HABITS, _FROM_CROWD = 30, 15, 15, 5
_GRAM = 4


class DraftCandidates(NamedTuple):
    """Pairs of draft and hashtag, in order of both. All have shape (candidates,)."""

    draft: np.ndarray
    hashtag: np.ndarray  # names
    features: Features
    nearest_post: np.ndarray  # the most similar one in the index that has the hashtag, or -1


class _Habits(NamedTuple):
    """The leading hashtags of each draft's author, the weightiest first. All have shape (habits,)."""

    draft: np.ndarray
    key: np.ndarray
    weight: np.ndarray
    uses: np.ndarray
    days: np.ndarray  # since the last use


class _Votes(NamedTuple):
    """Each hashtag of each of a draft's most similar posts, the most similar first. All have shape (votes,)."""

    key: np.ndarray
    post: np.ndarray
    similarity: np.ndarray
    distance: np.ndarray  # in days
    own: np.ndarray  # whether the draft's author wrote the post


def _pairs(matrix: sp.csr_array, width: int) -> np.ndarray:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)) * width + matrix.indices


def _recency_boost(days_apart: np.ndarray) -> np.ndarray:
    """Recent posts make better neighbours."""
    return 1 + 0.6 / (1 + days_apart / 30)


def _spelt_share(name: str, letters: str) -> float:
    """The share of the name's 4-grams that the text has, with its spaces taken out."""
    starts = range(max(1, len(name) - _GRAM + 1))
    return sum(name[start : start + _GRAM] in letters for start in starts) / len(starts)


class CandidateFinder:
    """One batch of drafts against the index. A pair is known by the key draft * width + hashtag."""

    def __init__(self, index: PostIndex, drafts: pa.Table) -> None:
        self.index, self.count, self.day = index, len(drafts), days_of(drafts["created_at"])
        self.texts, self.author = (
            spaced(pc.utf8_slice_codeunits(drafts["text"], 0, TEXT_CHARS)),
            index.authors.get_indexer(drafts["user_id"].to_numpy()),
        )
        self.words = index.words(self.texts)
        self.vectors = index.vectors(self.words)
        lists = drafts["habits"].combine_chunks()
        habits, draft = lists.flatten(), lists.value_parent_indices().to_numpy()
        names, weight, uses, days = (
            habits.field(name).to_numpy(zero_copy_only=False) for name in ("hashtag", "weight", "uses", "days")
        )
        # An author's hashtag may be missing from the index, which is a sample.
        tag = index.names.get_indexer(names)
        self._missing, place = np.unique(names[tag < 0], return_inverse=True)
        tag[tag < 0] = len(index.names) + place
        self.width = len(index.names) + len(self._missing)
        order = np.lexsort((names, -weight, draft))
        self.habits = _Habits._make(column[order] for column in (draft, draft * self.width + tag, weight, uses, days))

    @cached_property
    def votes(self) -> _Votes:
        similar = self.vectors @ self.index.postings
        draft = np.repeat(np.arange(self.count), np.diff(similar.indptr))
        distance = np.abs(self.day[draft] - self.index.days[similar.indices]).astype(np.float32)
        similar.data *= _recency_boost(distance)
        similar = top_of_rows(similar, _NEIGHBOURS).tocoo()
        sizes = np.diff(self.index.has.indptr)[similar.col]
        draft, post = np.repeat(similar.row, sizes).astype(np.int64), np.repeat(similar.col, sizes)
        distance = np.abs(self.day[draft] - self.index.days[post])
        key = draft * self.width + self.index.has.indices[ranges(self.index.has.indptr[similar.col], sizes)]
        similarity = np.repeat(similar.data, sizes) / _recency_boost(distance)
        order, own = np.lexsort((-post, -similarity)), self.index.author[post] == self.author[draft]
        return _Votes._make(column[order] for column in (key, post, similarity, distance, own))

    def _leading(self, keys: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
        matrix = sp.csr_array((weights, np.divmod(keys, self.width)), (self.count, self.width))
        return _pairs(top_of_rows(matrix, count), self.width)

    def _names(self, tag: np.ndarray) -> np.ndarray:
        known = self.index.names.to_numpy()
        names = known[tag.clip(max=len(known) - 1)]
        names[tag >= len(known)] = self._missing[tag[tag >= len(known)] - len(known)]
        return names

    def candidates(self) -> DraftCandidates:
        index, votes = self.index, self.votes
        profiles = self.vectors @ index.profiles
        sources = [
            self._leading(votes.key, votes.similarity**3 / (1 + votes.distance / 60), _FROM_POSTS),
            _pairs(top_of_rows(profiles, _FROM_PROFILES), self.width),
            self.habits.key[rank_in_run(self.habits.draft) < _FROM_HABITS],
            _pairs(self.words @ index.spelt_out, self.width),
            np.add.outer(np.arange(self.count) * self.width, index.most_used[:_FROM_CROWD]).ravel(),
        ]
        keys = np.unique(np.concatenate(sources))
        draft, tag = np.divmod(keys, self.width)
        names, profile = self._names(tag), np.zeros(len(keys))
        position = find(keys, _pairs(profiles, self.width))
        profile[position[position >= 0]] = profiles.data[position >= 0]
        features = self._of_similar_posts(keys) | self._of_author(keys) | self._of_crowd(draft, tag)
        features |= self._of_name(draft, names) | {"profile": profile}
        for name in ("votes", "recent_votes", "profile", "similarity"):
            best = np.zeros(self.count)
            np.maximum.at(best, draft, features[name])
            features |= {f"best_{name}": best[draft], f"{name}_over_best": ratio(features[name], best[draft], 0)}
        features["votes_and_habit"] = np.sqrt(features["votes_share"] * features["habit_share"])
        features["profile_and_week"] = profile * np.log1p(features["uses_in_week"])
        voted, first = np.unique(votes.key, return_index=True)
        nearest = np.append(votes.post[first], -1)[find(voted, keys)]
        return DraftCandidates(
            draft, names, {name: values.astype(np.float32) for name, values in features.items()}, nearest
        )

    def _share(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        return ratio(values, np.bincount(keys // self.width, values)[keys // self.width], 0)

    def _of_similar_posts(self, keys: np.ndarray) -> Features:
        position = find(keys, self.votes.key)
        position, similarity, distance, is_own = (
            column[position >= 0] for column in (position, self.votes.similarity, self.votes.distance, self.votes.own)
        )

        def total(weights: np.ndarray) -> np.ndarray:
            return np.bincount(position, weights, len(keys))

        def largest(weights: np.ndarray) -> np.ndarray:
            found = np.zeros(len(keys))
            np.maximum.at(found, position, weights)
            return found

        weighted = total(similarity**3 * (0.25 + 0.75 * 0.5 ** (distance / 30)))
        own = total(similarity**2 * is_own)
        return {
            "votes": weighted,
            "votes_share": self._share(keys, weighted),
            "voters": total(0 * similarity + 1),
            "recent_votes": total(similarity**2 * 0.5 ** (distance / 7)),
            "seasonal_votes": total(similarity**2 * (np.abs((distance + 180) % 365.25 - 180) < 10) * (distance > 180)),
            "own_votes": own,
            "own_votes_share": self._share(keys, own),
            "similarity": largest(similarity),
            "recent_similarity": largest(similarity * (distance < 21)),
            "own_similarity": largest(similarity * is_own),
        }

    def _of_author(self, keys: np.ndarray) -> Features:
        habits, draft = self.habits, keys // self.width
        order = np.argsort(habits.key)
        row = np.append(order, -1)[find(habits.key[order], keys)]  # -1 if it is no habit of the author's
        weight, uses = (np.append(column, 0)[row] for column in (habits.weight, habits.uses))
        all_weight, all_uses = (
            np.bincount(habits.draft, column, self.count)[draft] for column in (habits.weight, habits.uses)
        )
        return {
            "habit": weight,
            "habit_share": ratio(weight, all_weight, 0),
            "own_uses": uses,
            "own_days": np.append(habits.days, np.nan)[row],
            "author_weight": all_weight,
            "author_uses": all_uses,
        }

    def _of_crowd(self, draft: np.ndarray, tag: np.ndarray) -> Features:
        index, day = self.index, self.day[draft]
        known = np.minimum(day, index.now)
        week, quarter, ever = (index.uses_near(tag, known, days) for days in (7, 90, 10_000))
        same_day, same_week = (
            sum(index.uses_near(tag, day - years * 365.25, days) for years in (1, 2, 3)) for days in (1.5, 7)
        )
        users = np.append(index.users, 0)[tag.clip(max=len(index.users))]
        return {
            "days_ahead": day - known,
            "uses_in_2_days": index.uses_near(tag, known, 2),
            "uses_in_week": week,
            "uses_in_quarter": quarter,
            "uses": ever,
            "users": users,
            "uses_a_user": ratio(ever, users),
            "week_share": ratio(week, quarter),
            "quarter_share": ratio(quarter, ever),
            "silence": index.days_to_nearest_use(tag, known),
            "same_day_share": ratio(same_day, ever - quarter + 1),
            "same_week": np.asarray(same_week),
            "same_week_share": ratio(same_week, ever - quarter + 1),
        }

    def _of_name(self, draft: np.ndarray, names: np.ndarray) -> Features:
        letters = pc.replace_substring_regex(pc.utf8_lower(self.texts), r"https?://\S+|[^\pL\pM\pN]+", "").to_pylist()
        pairs = [(name, letters[number]) for name, number in zip(names.tolist(), draft.tolist(), strict=True)]
        return {
            "spelt_out": np.array([name in text for name, text in pairs]),
            "spelt_share": np.array([_spelt_share(*pair) for pair in pairs]),
            "is_a_phrase": find(
                np.sort(_pairs(self.words, WORDS)), draft * WORDS + as_words(pa.array(names, pa.string()))
            )
            >= 0,
            "name_length": np.array([len(name) for name, _ in pairs]),
            "words": np.diff(self.words.indptr)[draft],
        }
