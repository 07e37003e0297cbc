"""Lay out one block's sparse weekly rows as dense (subjects, weeks) arrays, in plain NumPy and pandas."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.columns import UNIT
from spark_hashtags.dimensions.facts import Fact
from spark_hashtags.dimensions.lexicon_files import CATEGORIES
from spark_hashtags.warehouse.census import Calendar


class Grid(NamedTuple):
    """Each raw part is subjects x weeks: NaN where it has no value, and throughout a week that is not observed."""

    ids: np.ndarray
    raw: dict[str, np.ndarray]


class _GridIndex:
    """Maps rows to cells of the grid, whose column 0 stands for all time before the first week."""

    def __init__(self, subject: np.ndarray, week: pd.Series, subjects: int, calendar: Calendar) -> None:
        self.shape = (subjects, len(calendar.weeks) + 1)
        self.index = subject * self.shape[1] + np.maximum(week.to_numpy() - calendar.first + 1, 0)

    def sum(self, values: pd.Series | None = None) -> np.ndarray:
        """Sum the values in each cell, or else count its rows. Shape (subjects, weeks + 1)."""
        return np.bincount(self.index, values, self.shape[0] * self.shape[1]).reshape(self.shape).astype(float)

    def latest(self, values: pd.Series) -> np.ndarray:
        """Give each cell its value, or else the last one before it. Shape (subjects, weeks + 1)."""
        placed = np.full(self.shape, np.nan)
        placed.flat[self.index] = values.to_numpy(float, na_value=np.nan)
        known = np.maximum.accumulate(np.where(np.isnan(placed), 0, np.arange(self.shape[1])), axis=1)
        return np.take_along_axis(placed, known, axis=1)


def _finish(ids: np.ndarray, raw: dict[str, np.ndarray], observed: np.ndarray, calendar: Calendar) -> Grid:
    """Keep the profiled weeks, and the subjects that have a post in them."""
    observed = observed[:, 1:] & [week.collected for week in calendar.weeks]
    active = raw["posts"][:, 1:].any(axis=1)
    return Grid(ids[active], {name: np.where(observed, part[:, 1:], np.nan)[active] for name, part in raw.items()})


def hashtag_grid(parts: pd.DataFrame, calendar: Calendar) -> Grid:
    """Build the grid from the rows of `hashtag_week_parts` for the calendar's weeks and the one before."""
    subject, ids = pd.factorize(parts["hashtag"])
    cells = _GridIndex(subject, parts["week"], len(ids), calendar)
    total = {name: cells.sum(parts[name]) for name in parts.columns.drop(["hashtag", "week"])}
    raw = {
        "posts": total["posts"],
        "users": total["users"],
        "valence": ratio(total["valence_sum"], total["scored_posts"]),
        "valence_change": ratio(total["change_sum"], total["scored_pairs"]),
        "words_per_post": ratio(total["words"], total["text_posts"]),
        "diversity": ratio(total["distance_sum"], total["pairs"]),
    }
    collected = [week.collected for week in (calendar.previous, *calendar.weeks)]
    for name in ("posts", "users"):
        raw[f"previous_{name}"] = np.roll(np.where(collected, raw[name], np.nan), 1, axis=1)
    return _finish(ids.to_numpy(), raw, np.ones(cells.shape, bool), calendar)


def user_grid(parts: pd.DataFrame, facts: pd.DataFrame, calendar: Calendar, unsupported: Collection[str]) -> Grid:
    """Build the grid from users' facts and `user_week_parts`, with at most one row a user before the first week.

    `unsupported` names what the archive cannot show: "graph", "followers", "reposts" and word categories.
    """
    subject, keys = pd.factorize(parts["user"])
    ids = np.empty(len(keys), object)
    ids[subject] = parts["user_id"].to_numpy()
    cells = _GridIndex(subject, parts["week"], len(keys), calendar)
    facts = facts.assign(subject=keys.get_indexer(facts["user"]))
    facts = facts[facts["subject"] >= 0]
    kinds = {fact: facts[facts["fact"] == fact] for fact in Fact}

    def total(name: str) -> np.ndarray:
        return cells.sum(parts[name])

    def fact_sum(fact: Fact) -> np.ndarray:
        rows = kinds[fact]
        return _GridIndex(rows["subject"].to_numpy(), rows["week"], len(keys), calendar).sum(rows["value"])

    def if_supported(need: str, values: np.ndarray) -> np.ndarray:
        return np.full(cells.shape, np.nan) if need in unsupported else values

    def degree(fact: Fact, need: str = "followers") -> np.ndarray:
        return if_supported(need, fact_sum(fact).cumsum(axis=1))

    def reported(name: str, otherwise: np.ndarray) -> np.ndarray:
        count = cells.latest(parts[name])
        return np.where(count >= 0, count, otherwise)

    followees, mutuals = degree(Fact.FOLLOWEES, "graph"), degree(Fact.MUTUALS)
    words = total("scored_words")
    raw = {
        "posts": total("posts"),
        "words": total("words"),
        "valence": ratio(total("valence_sum"), total("scored_posts")),
        **{f"{name}_rate": if_supported(name, ratio(total(f"{name}_words"), words)) for name in CATEGORIES},
        "affect_dominance": ratio(total("dominance_sum"), total("dominance_words")),
        "hashtags": fact_sum(Fact.HASHTAGS),
        "novelty": ratio(fact_sum(Fact.NOVELTY) / UNIT, fact_sum(Fact.EXPOSED)),
        "influence_score": if_supported("reposts", fact_sum(Fact.INFLUENCE) / UNIT),
        "passivity_score": if_supported("reposts", fact_sum(Fact.PASSIVITY) / UNIT),
        "followers": reported("followers", degree(Fact.FOLLOWERS)),
        "followees": reported("followees", followees),
        "mutuals": mutuals,
        "reciprocity": ratio(mutuals, followees),
    }
    return _finish(ids, raw, cells.sum().cumsum(axis=1) > 0, calendar)
