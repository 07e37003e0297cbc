"""A draft's candidate hashtags, and the evidence for each. The drafts are rows of `with_habits`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ranges, ratio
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
        habits = pa.Table.from_struct_array(lists.flatten()).to_pandas()
        habits = habits.assign(draft=lists.value_parent_indices().to_numpy())
        # An author's hashtag may be missing from the index, which is a sample.
        self.names = index.names.append(pd.Index(habits.hashtag).difference(index.names))
        self.width = len(self.names)
        habits["key"] = habits.draft * self.width + self.names.get_indexer(habits.hashtag)
        self.habits = habits.sort_values(["draft", "weight", "hashtag"], ascending=[True, False, True])

    @cached_property
    def votes(self) -> pd.DataFrame:
        """A row for each hashtag of each of a draft's most similar posts, the most similar first."""
        similar = self.vectors @ self.index.postings
        draft = np.repeat(np.arange(self.count), np.diff(similar.indptr))
        distance = np.abs(self.day[draft] - self.index.days[similar.indices]).astype(np.float32)
        similar.data *= _recency_boost(distance)
        similar = top_of_rows(similar, _NEIGHBOURS).tocoo()
        sizes = np.diff(self.index.has.indptr)[similar.col]
        draft, post = np.repeat(similar.row, sizes).astype(np.int64), np.repeat(similar.col, sizes)
        distance = np.abs(self.day[draft] - self.index.days[post])
        columns = {
            "key": draft * self.width + self.index.has.indices[ranges(self.index.has.indptr[similar.col], sizes)],
            "post": post,
            "similarity": np.repeat(similar.data, sizes) / _recency_boost(distance),
            "distance": distance,
            "own": self.index.author[post] == self.author[draft],
        }
        return pd.DataFrame(columns).sort_values(["similarity", "post"], ascending=False)

    def _leading(self, keys: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
        matrix = sp.csr_array((weights, np.divmod(keys, self.width)), (self.count, self.width))
        return _pairs(top_of_rows(matrix, count), self.width)

    def _spelt_out(self) -> np.ndarray:
        """Pairs in which a word or phrase of the text has the hash of the hashtag's name."""
        tags = np.arange(len(self.index.names))
        by_word = sp.csr_array((np.ones(len(tags)), (self.index.name_words, tags)), (WORDS, len(tags)))
        return _pairs(self.words @ by_word, self.width)

    def candidates(self) -> DraftCandidates:
        index, votes = self.index, self.votes
        profiles = self.vectors @ index.profiles
        sources = [
            self._leading(
                votes.key.to_numpy(), (votes.similarity**3 / (1 + votes.distance / 60)).to_numpy(), _FROM_POSTS
            ),
            _pairs(top_of_rows(profiles, _FROM_PROFILES), self.width),
            self.habits.groupby("draft").head(_FROM_HABITS).key.to_numpy(),
            self._spelt_out(),
            np.add.outer(np.arange(self.count) * self.width, index.most_used[:_FROM_CROWD]).ravel(),
        ]
        keys = np.unique(np.concatenate(sources))
        draft, tag = np.divmod(keys, self.width)
        names, profile = self.names.to_numpy()[tag], np.zeros(len(keys))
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
        nearest = votes.drop_duplicates("key").set_index("key").post.reindex(keys, fill_value=-1).to_numpy()
        return DraftCandidates(
            draft, names, {name: values.astype(np.float32) for name, values in features.items()}, nearest
        )

    def _share(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        return ratio(values, np.bincount(keys // self.width, values)[keys // self.width], 0)

    def _of_similar_posts(self, keys: np.ndarray) -> Features:
        votes = self.votes.assign(position=find(keys, self.votes.key.to_numpy())).query("position >= 0")
        position, similarity, distance = (votes[name].to_numpy() for name in ("position", "similarity", "distance"))

        def total(weights: np.ndarray) -> np.ndarray:
            return np.bincount(position, weights, len(keys))

        def largest(weights: np.ndarray) -> np.ndarray:
            found = np.zeros(len(keys))
            np.maximum.at(found, position, weights)
            return found

        weighted = total(similarity**3 * (0.25 + 0.75 * 0.5 ** (distance / 30)))
        own = total(similarity**2 * votes.own.to_numpy())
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
            "own_similarity": largest(similarity * votes.own.to_numpy()),
        }

    def _of_author(self, keys: np.ndarray) -> Features:
        by_draft = self.habits.groupby("draft")
        own = (
            self.habits.assign(share=self.habits.weight / by_draft.weight.transform("sum"))
            .set_index("key")
            .reindex(keys)
        )
        totals = by_draft[["weight", "uses"]].sum().reindex(keys // self.width, fill_value=0)
        return {
            "habit": own.weight.fillna(0).to_numpy(),
            "habit_share": own.share.fillna(0).to_numpy(),
            "own_uses": own.uses.fillna(0).to_numpy(),
            "own_days": own.days.to_numpy(),
            "author_weight": totals.weight.to_numpy(),
            "author_uses": totals.uses.to_numpy(),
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
