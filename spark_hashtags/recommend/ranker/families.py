"""The features that come from a user's own history, with one function for each family.

The tuples at the end list them. A "pair" is a
(user, hashtag) of the history's `UseLog`.
"""

from typing import Any

import numpy as np

from spark_hashtags.common.arrays import ratio
from spark_hashtags.recommend.ranker.context import LATELY, FeatureContext
from spark_hashtags.recommend.ranker.history import YEAR, History, Span, entries_within, last, years_ago
from spark_hashtags.recommend.ranker.popularity import YEARS

Features = dict[str, Any]  # an array for each feature's name

USER_DIMENSIONS = (
    "activeness", "sentiment", "disturbance", "dominance", "openness", "influence", "passivity",
    "textual_sociability", "popularity", "gregariousness", "reciprocity",
)  # fmt: skip


class UseCounts:
    """The counts that several families share, as of the context's time. Arrays have shape (pairs,) unless noted."""

    def __init__(self, history: History, context: FeatureContext) -> None:
        self.history, self.context, self.uses, self.days_back = history, context, history.uses, context.days_back
        self.ever, self.month, self.quarter = self.count(Span(0)), self.count(last(28)), self.count(last(112))
        self.last_use, self.first_use = self.uses.last_and_first_use(self.days_back)
        self.decayed = {half_life: self.uses.decayed(self.days_back, half_life) for half_life in (3, 14, 56, 224)}
        self.latest = self.uses.latest(self.days_back, LATELY)
        self.same_season = [self.count(years_ago(years, -3, 31)) for years in YEARS]
        self.used_in_month = [self.count(last(28).earlier(28 * earlier)) > 0 for earlier in range(12)]
        self.profiles = history.profiles.means(self.days_back, len(history.keys))  # (users, dimensions)
        self.used_in_two_years = self.uses.matrix(self.count(last(2 * YEAR)) > 0)  # (users, hashtags)
        self.edges = entries_within(history.followees.edges, Span(self.days_back))  # (users, followees)

    def count(self, span: Span) -> np.ndarray:
        """Count each pair's uses in a span that is measured from the context's time. Shape (pairs,)."""
        return self.uses.count(span.earlier(self.days_back))

    def posts(self, span: Span) -> np.ndarray:
        """Count each user's posts in such a span. Shape (users,)."""
        return self.history.posts(span.earlier(self.days_back))


def pair_recency(counts: UseCounts) -> Features:
    """Measure how often, how recently and how regularly the user posted the hashtag."""
    uses, decayed = counts.uses, counts.decayed
    return {
        **{f"recency/decayed_{half_life}d": values for half_life, values in decayed.items()},
        **{f"recency/days_{days}d": uses.decayed(counts.days_back, days, once_a_day=True) for days in (7, 28, 112)},
        "recency/uses": counts.ever,
        "recency/uses_28d": counts.month,
        "recency/weeks_of_8": sum(counts.count(last(7).earlier(7 * earlier)) > 0 for earlier in range(8)),
        "recency/months_of_4": sum(counts.used_in_month[:4]),
        "recency/months_of_12": sum(counts.used_in_month),
        "recency/part_of_own": ratio(decayed[56], uses.by_user(decayed[56])[uses.row], 0),
        "recency/part_of_latest": ratio(counts.latest, uses.by_user(counts.latest)[uses.row], 0),
    }


def pair_season(counts: UseCounts) -> Features:
    """Measure whether the user posted the hashtag at this time in earlier years."""
    return {
        "season/own_year_1": counts.same_season[0],
        "season/own_year_2": counts.same_season[1],
        "season/own_lead_up": counts.count(years_ago(1, -56, -3)),
        "season/own_aftermath": counts.count(years_ago(1, 31, 90)),
        "season/own_years": sum(year > 0 for year in counts.same_season),
    }


def pair_ages(counts: UseCounts) -> Features:
    """Measure the days since the last use, since the first, and between uses."""
    return {
        "recency/last_use": counts.last_use,
        "recency/first_use": counts.first_use,
        "recency/usual_gap": ratio(counts.first_use - counts.last_use, counts.ever - 1),
    }


def user_recency(counts: UseCounts) -> Features:
    """Measure how active the user has been of late, and how often they repeat last month's hashtags."""
    by_user, (this_month, month_before) = counts.uses.by_user, counts.used_in_month[:2]
    return {
        **{f"recency/user_posts_{days}d": counts.posts(last(days)) for days in (7, 28)},
        "recency/user_idle": counts.uses.days_idle(counts.days_back),
        "recency/user_hashtags_28d": by_user(counts.month > 0),
        "recency/user_hashtags_112d": by_user(counts.quarter > 0),
        "recency/user_adoptions_112d": by_user(counts.first_use <= 112),
        "recency/user_repeats": (by_user(this_month & month_before) + 0.5) / (by_user(month_before) + 2),
    }


def _slope_on_shares(counts: UseCounts, feature: str) -> np.ndarray:
    """Regress each user's 0/1 use in the last quarter on the hashtags' shares, through the origin. Shape (users,)."""
    uses, shares = counts.uses, np.nan_to_num(counts.context.hashtags[feature]).astype(float)
    return ratio(uses.by_user((counts.quarter > 0) * shares[uses.item]), float(shares @ shares))


def user_popularity(counts: UseCounts) -> Features:
    """Measure how readily the user posts popular hashtags."""
    return {"popularity/user_joins_in": _slope_on_shares(counts, "popularity/share_112d")}


def user_season(counts: UseCounts) -> Features:
    """Measure how readily the user posts annual hashtags, and repeats their own of a year ago."""
    by_user, a_year_ago = counts.uses.by_user, counts.count(years_ago(1, -112, 0)) > 0
    annual = counts.context.hashtags["season/share_last_quarter"] > 0.015
    return {
        "season/user_joins_in": _slope_on_shares(counts, "season/share_last_quarter"),
        "season/user_adopts": by_user((counts.first_use <= 112) * annual[counts.uses.item]),
        "season/user_repeats": (by_user((counts.quarter > 0) & a_year_ago) + 0.5) / (by_user(a_year_ago) + 2),
    }


def user_tagging(counts: UseCounts) -> Features:
    """Measure the user's hashtags per post, and whether they post more than they did."""
    by_user, posts = counts.uses.by_user, counts.posts(last(112))
    return {
        "recency/user_tagging": by_user(counts.quarter) / (posts + 5),
        "recency/user_tagging_28d": by_user(counts.month) / (counts.posts(last(28)) + 3),
        "recency/user_pace": (counts.posts(last(14)) + 1) / (posts + 8),
    }


def user_last_year(counts: UseCounts) -> Features:
    """Measure how active the user was in the coming weeks of last year."""
    return {
        "season/user_posts_year_1": counts.posts(years_ago(1)),
        "season/user_hashtags_year_1": counts.uses.by_user(counts.same_season[0] > 0),
    }


def user_profile(counts: UseCounts) -> Features:
    """Give the user's recent mean of each weekly dimension."""
    return {f"dimensions/user_{name}": values for name, values in zip(USER_DIMENSIONS, counts.profiles.T, strict=True)}


def user_graph(counts: UseCounts) -> Features:
    """Count the user's followees."""
    return {"graph/followees": np.diff(counts.edges.indptr)}


PAIR_FAMILIES = (pair_recency, pair_season)  # shape (pairs,); 0 for a candidate that the user never posted
AGE_FAMILIES = (pair_ages,)  # shape (pairs,); NaN for such a candidate
USER_FAMILIES = (  # shape (users,)
    user_recency,
    user_popularity,
    user_season,
    user_tagging,
    user_last_year,
    user_profile,
    user_graph,
)
