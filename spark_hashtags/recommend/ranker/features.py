"""Generate candidate hashtags for some users, and assemble their features. A name starts with its family."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.common.sparse import (
    Picks,
    binarise,
    capped,
    largest_positive,
    largest_unsorted,
    scale_rows,
    values_along,
)
from spark_hashtags.recommend.ranker.context import FeatureContext, tf_idf
from spark_hashtags.recommend.ranker.families import AGE_FAMILIES, PAIR_FAMILIES, USER_FAMILIES, UseCounts
from spark_hashtags.recommend.ranker.history import History, Span, entries_within, last, years_ago

MANY, NEIGHBOURS, CLOSEST = 150, 50, 10
_CHUNK_USERS = 600
# Candidates are the top few of each source: for everyone, of the user's own hashtags, and of the unused ones by score.
_RISING, _SEASONAL, _OWN = 60, 40, 60
_FROM_SOURCE = {
    "neighbours/lately": 40,
    "neighbours/week": 30,
    "season/neighbours": 40,
    "neighbours/closest": 15,
    "graph/adopted_28d": 15,
    "neighbours/co_use": 15,
    "words/similar_name": 10,
    "words/match": 10,
    "words/likely": 10,
}
# A hashtag's popularity times a user's propensity, which a model would be slow to learn.
_PRODUCTS = {
    "season/share_for_user": ("season/share_year_1", "season/user_joins_in"),
    "season/neighbours_for_user": ("season/neighbours", "season/user_joins_in"),
    "season/due_for_user": ("season/due", "season/user_joins_in"),
    "season/due_for_taste": ("season/due", "neighbours/ease_lift"),
    "words/likely_for_user": ("words/likely", "recency/user_tagging"),
    "popularity/share_for_user": ("popularity/share_7d", "popularity/user_joins_in"),
    "neighbours/week_for_user": ("neighbours/week", "popularity/user_joins_in"),
    "words/own_spelt_out_for_user": ("words/own_spelt_out_28d", "recency/user_tagging"),
}


class Candidates(NamedTuple):
    """The (user, hashtag) pairs to score, sorted by row, which counts within the chunk. Shape (candidates,)."""

    row: np.ndarray
    item: np.ndarray

    def where(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.row[chosen], self.item[chosen])


class FeatureBuilder:
    """Computes the features of a history's users as of the context's time, a chunk of users at a time."""

    def __init__(self, history: History, context: FeatureContext) -> None:
        self.history, self.context = history, context
        counts = UseCounts(history, context)
        self.pair_features, self.age_features, self.user_features = (
            {name: values for family in families for name, values in family(counts).items()}
            for families in (PAIR_FAMILIES, AGE_FAMILIES, USER_FAMILIES)
        )
        self.used = history.uses.matrix(counts.ever > 0)  # (users, hashtags)
        self.knows = np.diff(self.used.indptr) > 0  # (users,): who had posted any hashtag by then
        self._profiles, self._used_ever = counts.profiles, counts.used_in_two_years[:, context.ease_ever.items]
        self._used_lately = history.uses.matrix(np.tanh(counts.latest))[:, context.ease_lately.items]
        rising, seasonal = context.leading(context.rising, _RISING), context.leading(context.seasonal, _SEASONAL)
        self.common_candidates = np.concatenate([rising, seasonal])
        self._prepare_hashtag_vectors(counts)
        self._prepare_words()
        self._prepare_graph(counts)

    def _prepare_hashtag_vectors(self, counts: UseCounts) -> None:
        """Weight each user's own hashtags, once for each purpose. Shape (users, hashtags)."""
        matrix, decayed, seasons = self.history.uses.matrix, counts.decayed, counts.same_season
        self._own = matrix(
            decayed[14] + decayed[56] / 4 + decayed[224] / 50 + sum(np.minimum(year, 1) for year in seasons) / 4
        )
        self._lately, self._tastes = matrix(-np.expm1(-decayed[14])), self.context.tastes(self.history)
        self._names = capped(matrix(-np.expm1(-decayed[56]) + np.minimum(seasons[0], 1) / 2), 40)

    def _prepare_words(self) -> None:
        """Count each user's words in several spans, shape (users, WORDS), and project them on the topics."""
        self._word_counts = {
            name: self.history.word_counts(span.earlier(self.context.days_back))
            for name, span in (("7d", last(7)), ("28d", last(28)), ("112d", last(112)), ("year_1", years_ago(1)))
        }
        self._topics = self.context.topics(self._word_counts["112d"])

    def _prepare_graph(self, counts: UseCounts) -> None:
        """Mark the hashtags that each followee first posted in several spans. Shape (followees, hashtags)."""
        self._edges = counts.edges
        self._adopted = {
            name: entries_within(self.history.followees.first_use, span.earlier(self.context.days_back))
            for name, span in (("7d", last(7)), ("28d", last(28)), ("ever", Span(0)))
        }

    def chunks(self, rows: np.ndarray) -> Iterator["FeatureChunk"]:
        return (self._chunk(rows[start : start + _CHUNK_USERS]) for start in range(0, len(rows), _CHUNK_USERS))

    def _chunk(self, rows: np.ndarray) -> "FeatureChunk":
        """Find these users' neighbours by hashtags, words and profile, and score hashtags from each source."""
        context, use = self.context, self.context.reference_use
        reference_row = find(context.reference_keys, self.history.keys[rows])

        def most_similar(similarity: np.ndarray, k: int = NEIGHBOURS) -> Picks:
            similarity[reference_row >= 0, reference_row[reference_row >= 0]] = 0  # nobody is their own neighbour
            return largest_positive(similarity, k, digits=6)

        def nearest(picks: Picks, k: int = NEIGHBOURS) -> sp.csr_array:
            weights = picks.where(picks.rank < k).as_matrix((len(rows), len(context.reference_keys)))
            return scale_rows(weights, ratio(np.ones(len(rows)), weights.sum(axis=1), 0)).astype(np.float32)

        by_taste = most_similar((self._tastes[rows] @ context.reference_tastes).toarray(), MANY)
        near, by_words = nearest(by_taste), nearest(most_similar(self._topics[rows] @ context.reference_topics.T))
        by_profile = sp.csr_array(near.shape, dtype=np.float32)
        if not np.isnan(self._profiles[rows]).all():  # without the dimensions nobody has a profile
            by_profile = nearest(most_similar(_profile_similarity(self._profiles[rows], context.reference_profiles)))
        names = self._names[rows] @ context.spellings
        scores = {
            **{f"neighbours/{name}": near @ use[name] for name in ("week", "lately", "ever")},
            "season/neighbours": near @ use["season"],
            "season/neighbours_many": nearest(by_taste, MANY) @ use["season"],
            "neighbours/closest": nearest(by_taste, CLOSEST) @ use["lately"],
            **{
                f"neighbours/users_{days}d": binarise(near) @ posted
                for days, posted in context.reference_posted.items()
            },
            "neighbours/co_use": self._lately[rows] @ context.co_occurrence,
            **{f"words/alike_{name}": by_words @ use[name] for name in ("lately", "season")},
            "dimensions/alike_lately": by_profile @ use["lately"],
            **{f"graph/adopted_{name}": self._edges[rows] @ adopted for name, adopted in self._adopted.items()},
            "words/similar_name": capped(names, 200) @ context.live_spellings,
            "words/match": self.recent_words(rows) @ context.keywords,
            "words/likely": self._likely_tags(rows, last(28), half_life=14),
            "words/likely_year_1": self._likely_tags(rows, years_ago(1, -2, 30), half_life=np.inf),
            "words/match_7d": tf_idf(self._word_counts["7d"][rows], context.word_idf) @ context.keywords,
        }
        spelt = {f"words/own_spelt_out_{name}": word_counts[rows] for name, word_counts in self._word_counts.items()}
        ease = self._used_ever[rows] @ context.ease_ever.weights, self._used_lately[rows] @ context.ease_lately.weights
        return FeatureChunk(self, rows, scores, spelt, self._own[rows], np.diff(near.indptr), *ease)

    def recent_words(self, rows: np.ndarray) -> sp.csr_array:
        """Return TF-IDF vectors of the users' last 28 days. Shape (rows, WORDS)."""
        return tf_idf(self._word_counts["28d"][rows], self.context.word_idf)

    def _likely_tags(self, rows: np.ndarray, span: Span, half_life: float) -> sp.csr_array:
        """Add up the hashtags that each user's posts in the span would have had. Shape (rows, hashtags)."""
        history, days_back = self.history, self.context.days_back
        posts, author = history.posts_of(rows, span.earlier(days_back))
        weights = np.exp2((days_back - history.age[posts]) / half_life)
        by_author = sp.csr_array((weights, (author, np.arange(len(posts)))), (len(rows), len(posts)))
        return by_author @ self.context.likely_tags(history.words[posts])


def _profile_similarity(own: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return 1 / (1 + distance) between standardised profiles, or 0 without one. Shape (own, reference)."""
    known = ~np.isnan(reference)
    count = known.sum(axis=0)
    mean = ratio(np.nansum(reference, axis=0), count, 0)
    scale = ratio(np.ones(1), np.sqrt(ratio(np.nansum((reference - mean) ** 2, axis=0), count, 0)).round(6), 0)
    # In 64ths and within 8 deviations, squared distances are exact in single precision.
    left, right = (np.rint(64 * np.nan_to_num((rows - mean) * scale).clip(-8, 8)) / 64 for rows in (own, reference))
    left = np.column_stack([-2 * left, (left**2).sum(1), np.ones(len(left))]).astype(np.float32)
    right = np.column_stack([right, np.ones(len(right)), (right**2).sum(1)]).astype(np.float32)
    similarity = np.sqrt(left @ right.T)
    np.reciprocal(np.add(similarity, 1, out=similarity), out=similarity)
    similarity[np.isnan(own).all(axis=1)] = similarity[:, ~known.any(axis=1)] = 0
    return similarity


def _scores_of(found: Candidates, scores: np.ndarray, items: np.ndarray, otherwise: float) -> np.ndarray:
    """Look the candidates up in dense scores of shape (rows, items). Shape (candidates,)."""
    place = find(items, np.arange(found.item.max(initial=0) + 1))[found.item]
    return np.column_stack([scores, np.full(len(scores), otherwise, scores.dtype)])[found.row, place]


class FeatureChunk(NamedTuple):
    """The sparse scores of a few hundred users, from which candidates and their features are read."""

    builder: FeatureBuilder
    rows: np.ndarray
    scores: dict[str, sp.csr_array]  # rows x hashtags
    spelt: dict[str, sp.csr_array]  # rows x words
    own: sp.csr_array  # rows x hashtags: ranks the user's own hashtags as candidates
    neighbours: np.ndarray  # rows: how many neighbours were found
    ease_ever: np.ndarray  # rows x the items of the context's `ease_ever`
    ease_lately: np.ndarray

    def candidates(self, for_all: np.ndarray | None = None) -> Candidates:
        """Take the union of each source's top hashtags. Those in `for_all` are candidates for every user."""
        width = self.own.shape[1]
        used = self.builder.used[self.rows].astype(bool)
        picks = [largest_unsorted(self.own, _OWN)]
        for name, count in _FROM_SOURCE.items():
            scores = self.scores[name]
            unused = np.where(values_along(used, scores.indptr, scores.indices), -np.inf, scores.data)
            picks.append(largest_unsorted(sp.csr_array((unused, scores.indices, scores.indptr), scores.shape), count))
        shared = np.concatenate([self.builder.common_candidates, *([] if for_all is None else [for_all])])
        cells = [row * width + column for row, column, _ in picks] + [
            (np.arange(len(self.rows))[:, None] * width + shared).ravel()
        ]
        ordered = np.sort(np.concatenate(cells))
        return Candidates(*np.divmod(ordered[np.diff(ordered, prepend=-1) != 0], width))

    def features(self, found: Candidates) -> dict[str, np.ndarray]:
        """Return every feature's column. Shape (candidates,)."""
        builder, context, user, item = self.builder, self.builder.context, self.rows[found.row], found.item
        pair = builder.history.uses.pair_index(user, item)
        columns = {name: np.where(pair >= 0, values[pair], 0) for name, values in builder.pair_features.items()}
        columns |= {name: np.where(pair >= 0, values[pair], np.nan) for name, values in builder.age_features.items()}
        columns |= {name: values[user] for name, values in builder.user_features.items()}
        columns |= {name: values[item] for name, values in context.hashtags.items()}
        starts, word = np.searchsorted(found.row, np.arange(len(self.rows) + 1)), context.name_words[item]
        columns |= {name: values_along(scores, starts, item) for name, scores in self.scores.items()}
        columns |= {name: values_along(words, starts, word) for name, words in self.spelt.items()}
        for name, kind in (
            ("neighbours/lately", "lately"),
            ("neighbours/ever", "ever"),
            ("season/neighbours", "season"),
            ("words/alike_lately", "lately"),
        ):
            columns[f"{name}_lift"] = (columns[name] + 0.005) / (context.reference_mean[kind][item] + 0.005)
        columns["neighbours/ease"] = _scores_of(found, self.ease_ever, context.ease_ever.items, np.nan)
        columns["neighbours/ease_lately"] = lately = _scores_of(found, self.ease_lately, context.ease_lately.items, 0)
        best = self.ease_lately.max(axis=1, initial=0)
        columns["neighbours/ease_lately_over_best"] = ratio(lately.clip(0), best[found.row], 0)
        columns["neighbours/ease_lift"] = columns["neighbours/ease"] / (context.reference_mean["ever"][item] + 0.005)
        columns["season/due_for_neighbours"] = (
            columns["season/due"] * columns["season/neighbours_lift"] * columns["recency/user_hashtags_112d"]
        )
        exposure, (alpha, beta) = columns["graph/adopted_ever"], context.thresholds[item].T
        columns["graph/mtlt"] = np.where(exposure > 0, alpha * np.log1p(exposure) + beta, np.nan)
        columns["graph/share_28d"] = ratio(columns["graph/adopted_28d"], columns["graph/followees"])
        columns |= {name: np.nan_to_num(columns[a]) * np.nan_to_num(columns[b]) for name, (a, b) in _PRODUCTS.items()}
        columns["recency/posts_since"] = columns["recency/last_use"] * (columns["recency/user_posts_28d"] + 1)
        columns["recency/overdue"] = columns["recency/last_use"] / (columns["recency/usual_gap"] + 1)
        columns["neighbours/found"] = self.neighbours[found.row]
        return {name: values.astype(np.float32, copy=False) for name, values in columns.items()}
