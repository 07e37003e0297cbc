"""Compute each hashtag's popularity and seasonality. Blocks add up integers, so their order cannot matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.recommend.ranker.history import YEAR, History, Span, last, years_ago
from spark_hashtags.recommend.ranker.seasons import due_features

YEARS = (1, 2, 3)
_SPANS = {
    **{f"{days}d": last(days) for days in (1, 3, 7, 28, 112)},
    "week_before": Span(7, 14),
    "month_before": Span(28, 56),
    "ever": Span(0),
    **{f"year_{years}": years_ago(years) for years in YEARS},
    "year_1_lead_up": years_ago(1, -28, 0),
    "year_1_quarter": years_ago(1, -112, 0),
}
_COUNTS = (*_SPANS, "adopters_7d", "adopters_28d", "uses_28d", "returned", "year_1_again", "words_7d", "words_before")
_DAYS = int(7 * YEAR)  # anything older counts as this old


class PopularityCounts(NamedTuple):
    """Counts of each hashtag's users, which add up over blocks."""

    counts: list[sp.csr_array]  # for each time: _COUNTS x hashtags, and in a last column the users with any hashtag
    daily: sp.csr_array  # days of age x hashtags: distinct users

    def plus(self, other: "PopularityCounts") -> "PopularityCounts":
        return PopularityCounts(
            [a + b for a, b in zip(self.counts, other.counts, strict=True)], self.daily + other.daily
        )


def count_popularity(history: History, days_before_cutoff: Sequence[float], name_words: np.ndarray) -> PopularityCounts:
    """Count one block's users of each hashtag, as of each of the given times."""
    uses = history.uses

    def counts(days_back: float) -> sp.csr_array:
        used = {name: uses.count(span.earlier(days_back)) > 0 for name, span in _SPANS.items()}
        first = uses.last_and_first_use(days_back)[1]
        more = (
            first <= 7,
            first <= 28,
            uses.count(last(28).earlier(days_back)),
            used["28d"] & used["month_before"],
            used["year_1"] & used["year_2"],
        )
        rows = [np.append(uses.by_hashtag(one), np.count_nonzero(uses.by_user(one))) for one in (*used.values(), *more)]
        for span in (last(7), Span(7, 35)):
            words = history.words[span.earlier(days_back).within(history.age)]
            rows.append(np.append(np.bincount(words.indices, minlength=words.shape[1])[name_words], words.shape[0]))
        return sp.csr_array(np.array(rows, float))

    pair, day = np.divmod(
        np.unique(uses.pair * np.int64(_DAYS) + (np.ceil(uses.age) - 1).clip(0, _DAYS - 1).astype(int)), _DAYS
    )
    daily = sp.csr_array((np.ones(len(day)), (day, uses.item[pair])), (_DAYS, uses.pairs.shape[1]))
    return PopularityCounts([counts(days_back) for days_back in days_before_cutoff], daily)


def popularity_features(
    counts: sp.csr_array, daily: sp.csr_array, days_back: int, cutoff_day: int
) -> dict[str, np.ndarray]:
    """Turn the counts at one time into features of shape (hashtags,). `cutoff_day` counts from 1970.

    Shares are of the users who posted any hashtag then, and NaN if nobody did.
    """
    table = dict(zip(_COUNTS, counts.toarray(), strict=True))
    users = {name: row[:-1] for name, row in table.items()}
    share = {name: ratio(row[:-1], row[-1]) for name, row in table.items()}
    cells, size = daily[days_back:].tocoo(), daily.shape[1]
    day, item, level = cells.row + 0.5, cells.col, cells.data

    def summed(span: Span, values: np.ndarray = level) -> np.ndarray:
        return np.bincount(item, values * span.holds(day), size)

    peak, newest, oldest = np.zeros(size), np.full(size, np.inf), np.full(size, -np.inf)
    np.maximum.at(peak, item, level * last(28).holds(day))
    np.minimum.at(newest, item, day)
    np.maximum.at(oldest, item, day)
    seasons = np.array([share[f"year_{years}"] for years in YEARS])
    known = np.isfinite(seasons).sum(axis=0)
    ahead = -day % YEAR  # the days from now to the date's next anniversary
    around = (day > YEAR / 2) & (day < (YEARS[-1] + 0.5) * YEAR) & ((ahead < 49) | (ahead > YEAR - 21))
    ahead = np.where(ahead > YEAR / 2, ahead - YEAR, ahead)
    nearby = np.bincount(item, level * around, size)
    in_season = np.sum([summed(years_ago(years)) for years in YEARS], axis=0)
    return {
        **{f"popularity/share_{name}": share[name] for name in ("1d", "3d", "7d", "28d", "112d", "month_before")},
        "popularity/users_28d": users["28d"],
        "popularity/users_7d": users["7d"],
        "popularity/users_ever": users["ever"],
        "popularity/adopters_7d": ratio(users["adopters_7d"], table["7d"][-1]),
        "popularity/adopters_28d": ratio(users["adopters_28d"], table["28d"][-1]),
        "popularity/momentum": (users["7d"] + 1) / (users["week_before"] + 1),
        "popularity/freshness": (users["3d"] + 0.2) / (users["28d"] + 1),
        "popularity/uses_a_user": ratio(users["uses_28d"], users["28d"]),
        "popularity/returned": (users["returned"] + 0.5) / (users["month_before"] + 2),
        "popularity/peak_day": ratio(peak, summed(last(28))),
        **{f"popularity/days_{days}d": summed(last(days), np.ones(len(day))) for days in (7, 28, 112)},
        "popularity/last_use": newest,
        "popularity/first_use": oldest,
        "season/share_year_1": seasons[0],
        "season/share_year_2": seasons[1],
        "season/share_mean": ratio(np.nansum(seasons, axis=0), known),
        "season/share_least": np.fmin.reduce(seasons),
        "season/users_year_1": users["year_1"],
        "season/share_last_quarter": np.minimum(share["112d"], share["year_1_quarter"]),
        "season/returned": (users["year_1_again"] + 0.5) / (users["year_2"] + 2),
        "season/lead_up": share["year_1_lead_up"],
        "season/on_last_year": np.where(known > 0, (users["28d"] + 1) / (users["year_1_lead_up"] + 1), np.nan),
        "season/part_of_year": ratio(summed(years_ago(1)), summed(last(YEAR + 28))),
        "season/part_of_all": ratio(in_season, summed(last(YEARS[-1] * YEAR + 28))),
        "season/part_of_nearby": ratio(in_season, nearby),
        "season/days_ahead": ratio(np.bincount(item, level * around * ahead, size), nearby),
        "season/nearby": ratio(nearby, table["year_1"][-1] * known),
        **due_features(daily[days_back:], cutoff_day - days_back),
        "words/spelt_out": share["words_7d"],
        "words/spelt_out_rise": (users["words_7d"] + 1) / (users["words_before"] / 4 + 1),
    }
