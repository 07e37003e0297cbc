"""Compute the dimensions from their raw parts. `top` holds each part's maximum over all subjects and weeks."""

from collections.abc import Mapping

import numpy as np

from spark_hashtags.common.arrays import ratio
from spark_hashtags.warehouse.census import Calendar

Arrays = Mapping[str, np.ndarray]
_COUNTED = ("activeness", "openness", "hotness", "trend_momentum")  # these shrink when a week is partial


def _count(values: np.ndarray, top: float) -> np.ndarray:
    """Scale counts to [0, 1] logarithmically."""
    return _rate(np.log1p(values), np.log1p(top))


def _rate(values: np.ndarray, top: float) -> np.ndarray:
    """Scale rates to [0, 1] linearly."""
    return values / (top or 1.0)


def _mean(*parts: np.ndarray) -> np.ndarray:
    """Average the parts that have a value."""
    return ratio(np.nansum(parts, axis=0), (~np.isnan(parts)).sum(axis=0))


def user_dimensions(raw: Arrays, top: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Compute the eleven dimensions of users. Each has the shape of the raw parts."""

    def count(name: str) -> np.ndarray:
        return _count(raw[name], top[name])

    def rate(name: str) -> np.ndarray:
        return _rate(raw[name], top[name])

    return {
        "activeness": count("posts"),
        "sentiment": (raw["valence"] + 1) / 2,
        "disturbance": _mean(rate("negative_rate"), rate("anxiety_rate"), rate("sadness_rate")),
        "dominance": _mean(raw["affect_dominance"], rate("power_rate")),
        "openness": _mean(raw["novelty"], count("hashtags")),
        "influence": count("influence_score"),
        "passivity": count("passivity_score"),
        "textual_sociability": rate("social_rate"),
        "popularity": count("followers"),
        "gregariousness": count("followees"),
        "reciprocity": raw["reciprocity"],
    }


def hashtag_dimensions(raw: Arrays, top: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Compute the five dimensions of hashtags. Each has the shape of the raw parts."""

    def hotness(prefix: str) -> np.ndarray:
        # Only the week before the first can exceed the top.
        return _mean(*(np.minimum(_count(raw[prefix + name], top[name]), 1) for name in ("posts", "users")))

    return {
        "sentiment": (raw["valence"] + 1) / 2,
        "controversy": raw["valence_change"] / 2,
        "content_richness": _mean(_count(raw["words_per_post"], top["words_per_post"]), raw["diversity"]),
        "hotness": hotness(""),
        "trend_momentum": np.abs(hotness("") - hotness("previous_")),
    }


def as_series(dimensions: Arrays, calendar: Calendar) -> np.ndarray:
    """Stack the dimensions into shape (subjects, dimensions, weeks).

    Counts that partial weeks distort become NaN, unless no week is whole.
    """
    partial = np.array([week.partial for week in (calendar.previous, *calendar.weeks)])
    series = np.stack(list(dimensions.values()), axis=1)
    for index, name in enumerate(dimensions):
        distorted = partial[1:] | partial[:-1] if name == "trend_momentum" else partial[1:]
        if name in _COUNTED and not distorted.all():
            series[:, index, distorted] = np.nan
    return series
