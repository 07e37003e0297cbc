"""Candidates for a group of users at one time, and their features. A feature's name starts with its family."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import find, ratio
from spark_hashtags.dimensions.patterns import distance_similarity
from spark_hashtags.recommend.ranker.context import FeatureContext, weighted
from spark_hashtags.recommend.ranker.history import History, Span, entries_within, last, years_ago
from spark_hashtags.recommend.ranker.popularity import YEARS
from spark_hashtags.recommend.sparse import (
    Picks,
    binarise,
    capped,
    largest,
    largest_positive,
    scale_rows,
    values_along,
)

USER_DIMENSIONS = (
    "activeness", "sentiment", "disturbance", "dominance", "openness", "influence", "passivity",
    "textual_sociability", "popularity", "gregariousness", "reciprocity",
)  # fmt: skip
MANY, NEIGHBOURS, CLOSEST = 150, 50, 10
_CHUNK_USERS = 600
_RISING, _SEASONAL, _OWN = 60, 40, 60
_FROM_SOURCE = {
    "neighbours/lately": 40,
    "neighbours/week": 30,
    "season/neighbours": 40,
    "neighbours/closest": 15,
    "graph/adopted_28d": 15,
    "neighbours/co_use": 15,
    "words/similar_name": 10,
    "words/match": 15,
}
# Trees need many splits to multiply a hashtag's pull by a user's readiness.
_PRODUCTS = {
    "season/share_for_user": ("season/share_year_1", "season/user_joins_in"),
    "season/neighbours_for_user": ("season/neighbours", "season/user_joins_in"),
    "popularity/share_for_user": ("popularity/share_7d", "popularity/user_joins_in"),
    "neighbours/week_for_user": ("neighbours/week", "popularity/user_joins_in"),
    "words/own_spelt_out_for_user": ("words/own_spelt_out_28d", "recency/user_tagging"),
}


class Candidates(NamedTuple):
    """Sorted by row, which counts within the chunk."""

    row: np.ndarray
    tag: np.ndarray

    def where(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.row[chosen], self.tag[chosen])


class FeatureBuilder:
    """A history as of the context's time."""

    def __init__(self, history: History, context: FeatureContext) -> None:
        self.history, self.context = history, context
        uses, days_back = history.uses, context.days_back

        def count(span: Span) -> np.ndarray:
            return uses.count(span.earlier(days_back))

        ever, month, (last_use, first_use) = count(Span(0)), count(last(28)), uses.extremes(days_back)
        decayed = {half_life: uses.decayed(days_back, half_life) for half_life in (3, 14, 56, 224)}
        seasons = [count(years_ago(years, -3, 31)) for years in YEARS]
        months = [count(last(28).earlier(28 * earlier)) > 0 for earlier in range(12)]
        self.pairs: dict[str, Any] = {
            **{f"recency/decayed_{half_life}d": values for half_life, values in decayed.items()},
            "recency/uses": ever,
            "recency/uses_28d": month,
            "recency/weeks_of_8": sum(count(last(7).earlier(7 * earlier)) > 0 for earlier in range(8)),
            "recency/months_of_4": sum(months[:4]),
            "recency/months_of_12": sum(months),
            "recency/part_of_own": ratio(decayed[56], uses.by_user(decayed[56])[uses.row], 0),
            "season/own_year_1": seasons[0],
            "season/own_years": sum(one > 0 for one in seasons),
        }
        gap = ratio(first_use - last_use, ever - 1)
        self.ages = {"recency/last_use": last_use, "recency/first_use": first_use, "recency/usual_gap": gap}
        self.used = uses.matrix(ever > 0)
        self.knows = np.diff(self.used.indptr) > 0
        self._own = uses.matrix(
            decayed[14] + decayed[56] / 4 + decayed[224] / 50 + sum(np.minimum(one, 1) for one in seasons) / 4
        )
        self._lately, self._tastes = uses.matrix(-np.expm1(-decayed[14])), context.tastes(history)
        self._names = capped(uses.matrix(-np.expm1(-decayed[56]) + np.minimum(seasons[0], 1) / 2), 40)

        quarter_uses = count(last(112))
        quarter, shares = quarter_uses > 0, np.nan_to_num(context.hashtags["popularity/share_112d"]).astype(float)
        yearly = np.nan_to_num(context.hashtags["season/share_last_quarter"]).astype(float)
        quarter_ago = count(years_ago(1, -112, 0)) > 0
        self._profiles = history.profiles.means(days_back, len(history.keys))
        self.users = {
            **{f"recency/user_posts_{days}d": history.posts(last(days).earlier(days_back)) for days in (7, 28)},
            "recency/user_hashtags_28d": uses.by_user(month > 0),
            "recency/user_hashtags_112d": uses.by_user(quarter),
            "recency/user_adoptions_112d": uses.by_user(first_use <= 112),
            "recency/user_repeats": (uses.by_user(months[0] & months[1]) + 0.5) / (uses.by_user(months[1]) + 2),
            "popularity/user_joins_in": ratio(uses.by_user(quarter * shares[uses.tag]), float(shares @ shares)),
            "season/user_joins_in": ratio(uses.by_user(quarter * yearly[uses.tag]), float(yearly @ yearly)),
            "season/user_repeats": (uses.by_user(quarter & quarter_ago) + 0.5) / (uses.by_user(quarter_ago) + 2),
            "recency/user_tagging": uses.by_user(quarter_uses) / (history.posts(last(112).earlier(days_back)) + 5),
            "season/user_posts_year_1": history.posts(years_ago(1).earlier(days_back)),
            "season/user_hashtags_year_1": uses.by_user(seasons[0] > 0),
            **{
                f"dimensions/user_{name}": values
                for name, values in zip(USER_DIMENSIONS, self._profiles.T, strict=True)
            },
        }
        self._wording = {
            name: history.wording(span.earlier(days_back))
            for name, span in (("7d", last(7)), ("28d", last(28)), ("112d", last(112)), ("year_1", years_ago(1)))
        }
        self._topics = context.topics(self._wording["112d"])
        self._edges = entries_within(history.followees.edges, Span(days_back))
        first_uses = history.followees.first_use
        self._adopted = {
            name: entries_within(first_uses, span.earlier(days_back))
            for name, span in (("7d", last(7)), ("28d", last(28)), ("ever", Span(0)))
        }
        self.users["graph/followees"] = np.diff(self._edges.indptr)

    def chunks(self, rows: np.ndarray) -> Iterator["FeatureChunk"]:
        return (self._chunk(rows[start : start + _CHUNK_USERS]) for start in range(0, len(rows), _CHUNK_USERS))

    def _chunk(self, rows: np.ndarray) -> "FeatureChunk":
        context, use = self.context, self.context.panel_use
        in_panel = find(context.panel_keys, self.history.keys[rows])

        def most_similar(similarity: np.ndarray, k: int = NEIGHBOURS) -> Picks:
            similarity[in_panel >= 0, in_panel[in_panel >= 0]] = 0  # nobody is their own neighbour
            return largest_positive(similarity, k, digits=6)

        def nearest(picks: Picks, k: int = NEIGHBOURS) -> sp.csr_array:
            weights = picks.where(picks.rank < k).as_matrix((len(rows), len(context.panel_keys)))
            return scale_rows(weights, ratio(np.ones(len(rows)), weights.sum(axis=1), 0)).astype(np.float32)

        by_taste = most_similar((self._tastes[rows] @ context.panel_tastes).toarray(), MANY)
        near, by_words = nearest(by_taste), nearest(most_similar(self._topics[rows] @ context.panel_topics.T))
        by_profile = nearest(most_similar(_profile_similarity(self._profiles[rows], context.panel_profiles)))
        names = self._names[rows] @ context.spellings
        scores = {
            **{f"neighbours/{name}": near @ use[name] for name in ("week", "lately", "ever")},
            "season/neighbours": near @ use["season"],
            "season/neighbours_many": nearest(by_taste, MANY) @ use["season"],
            "neighbours/closest": nearest(by_taste, CLOSEST) @ use["lately"],
            **{f"neighbours/users_{days}d": binarise(near) @ posted for days, posted in context.panel_posted.items()},
            "neighbours/co_use": self._lately[rows] @ context.companions,
            **{f"words/alike_{name}": by_words @ use[name] for name in ("lately", "season")},
            "dimensions/alike_lately": by_profile @ use["lately"],
            **{f"graph/adopted_{name}": self._edges[rows] @ adopted for name, adopted in self._adopted.items()},
            "words/similar_name": capped(names, 200) @ context.live_spellings,
            "words/match": weighted(self._wording["28d"][rows], context.rare_words) @ context.keywords,
            "words/match_7d": weighted(self._wording["7d"][rows], context.rare_words) @ context.keywords,
        }
        spelt = {f"words/own_spelt_out_{name}": wording[rows] for name, wording in self._wording.items()}
        return FeatureChunk(self, rows, scores, spelt, self._own[rows], np.diff(near.indptr))


def _profile_similarity(own: np.ndarray, panel: np.ndarray) -> np.ndarray:
    """1 / (1 + distance) between standardised profiles; 0 for a user without one."""
    known = ~np.isnan(panel)
    count = known.sum(axis=0)
    mean = ratio(np.nansum(panel, axis=0), count, 0)
    scale = ratio(np.ones(1), np.sqrt(ratio(np.nansum((panel - mean) ** 2, axis=0), count, 0)).round(6), 0)
    left, right = (np.nan_to_num((rows - mean) * scale) for rows in (own, panel))
    similarity = distance_similarity(left, right)
    similarity[np.isnan(own).all(axis=1)] = similarity[:, ~known.any(axis=1)] = 0
    return similarity


class FeatureChunk(NamedTuple):
    view: FeatureBuilder
    rows: np.ndarray
    scores: dict[str, sp.csr_array]  # rows x hashtags
    spelt: dict[str, sp.csr_array]  # rows x words
    own: sp.csr_array
    neighbours: np.ndarray

    def candidates(self, for_all: np.ndarray | None = None) -> Candidates:
        context, width = self.view.context, self.own.shape[1]
        used = self.view.used[self.rows].astype(bool)
        picks = [largest(self.own, _OWN)]
        for name, count in _FROM_SOURCE.items():
            scores = self.scores[name]
            unused = np.where(values_along(used, scores.indptr, scores.indices), -np.inf, scores.data)
            picks.append(largest(sp.csr_array((unused, scores.indices, scores.indptr), scores.shape), count))
        common = [context.leading(context.rising, _RISING), context.leading(context.seasonal, _SEASONAL)]
        shared = np.concatenate([*common, *([] if for_all is None else [for_all])])
        cells = [one.row * width + one.column for one in picks] + [
            (np.arange(len(self.rows))[:, None] * width + shared).ravel()
        ]
        ordered = np.sort(np.concatenate(cells))
        return Candidates(*np.divmod(ordered[np.diff(ordered, prepend=-1) != 0], width))

    def features(self, found: Candidates) -> dict[str, np.ndarray]:
        view, context, user, tag = self.view, self.view.context, self.rows[found.row], found.tag
        pair = view.history.uses.place(user, tag)
        columns = {name: np.where(pair >= 0, values[pair], 0) for name, values in view.pairs.items()}
        columns |= {name: np.where(pair >= 0, values[pair], np.nan) for name, values in view.ages.items()}
        columns |= {name: values[user] for name, values in view.users.items()}
        columns |= {name: values[tag] for name, values in context.hashtags.items()}
        starts, word = np.searchsorted(found.row, np.arange(len(self.rows) + 1)), context.name_words[tag]
        columns |= {name: values_along(scores, starts, tag) for name, scores in self.scores.items()}
        columns |= {name: values_along(words, starts, word) for name, words in self.spelt.items()}
        for name, kind in (
            ("neighbours/lately", "lately"),
            ("neighbours/ever", "ever"),
            ("season/neighbours", "season"),
            ("words/alike_lately", "lately"),
        ):
            columns[f"{name}_lift"] = (columns[name] + 0.005) / (context.panel_mean[kind][tag] + 0.005)
        exposure, (alpha, beta) = columns["graph/adopted_ever"], context.thresholds[tag].T
        columns["graph/mtlt"] = np.where(exposure > 0, alpha * np.log1p(exposure) + beta, np.nan)
        columns["graph/share_28d"] = ratio(columns["graph/adopted_28d"], columns["graph/followees"])
        columns |= {name: np.nan_to_num(columns[a]) * np.nan_to_num(columns[b]) for name, (a, b) in _PRODUCTS.items()}
        columns["recency/posts_since"] = columns["recency/last_use"] * (columns["recency/user_posts_28d"] + 1)
        columns["recency/overdue"] = columns["recency/last_use"] / (columns["recency/usual_gap"] + 1)
        columns["neighbours/found"] = self.neighbours[found.row]
        return {name: values.astype(np.float32, copy=False) for name, values in columns.items()}
