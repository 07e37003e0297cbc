"""What every user's features share at one time. Its size is bounded by the vocabulary and by the panel."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.recommend.models.threshold import Followees, count_trials, fit_thresholds
from spark_hashtags.recommend.ranker.history import (
    YEAR,
    History,
    Span,
    WeeklyDimensions,
    entries_within,
    last,
    years_ago,
)
from spark_hashtags.recommend.ranker.popularity import YEARS
from spark_hashtags.recommend.ranker.words import WORDS, as_words, spellings
from spark_hashtags.recommend.sparse import capped, lengths, row_of_entries, scale_rows, unit_rows, with_values

HASHTAG_DIMENSIONS = ("sentiment", "controversy", "content_richness", "hotness", "trend_momentum")
WORD_DAYS = YEAR + 28
_LIVE, _KEYWORDS, _COMPANIONS, _TASTES, _TOPICS, _MTLT_WEEKS = 5_000, 40, 30, 300, 24, 8
_TOPIC_WORDS = 5_000


class HashtagMetadata(NamedTuple):
    """What is known of the hashtags apart from their use."""

    words: np.ndarray
    spellings: sp.csr_array
    has_number: np.ndarray
    profiles: WeeklyDimensions

    @classmethod
    def of(cls, names: pa.Array, profiles: WeeklyDimensions) -> "HashtagMetadata":
        numbered = pc.match_substring_regex(names, r"(19|20)\d\d").to_numpy(zero_copy_only=False)
        return cls(as_words(names), spellings(names), numbered, profiles)


def weighted(rows: sp.csr_array, weights: np.ndarray, most: int | None = None) -> sp.csr_array:
    """Unit rows of log(1 + count) times each column's weight."""
    found = with_values(rows, np.log1p(rows.data) * weights[rows.indices])
    found.eliminate_zeros()
    return unit_rows(capped(found, most) if most else found).astype(np.float32)


def _rarity(rows: sp.csr_array) -> np.ndarray:
    """Inverse document frequency; 0 for a column that only one row has, since that links nothing."""
    having = np.bincount(rows.indices, minlength=rows.shape[1])
    return np.log((np.count_nonzero(lengths(rows)) + 1) / (having + 0.5)) * (having > 1)


def _only(rows: sp.csr_array, chosen: np.ndarray) -> sp.csr_array:
    found = with_values(rows, rows.data * chosen[rows.indices])
    found.eliminate_zeros()
    return found


def _transposed(rows: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(rows.T)


class FeatureContext:
    """`panel` holds the most active users. Everyone's neighbours are found among them, so cost is linear in users."""

    def __init__(self, panel: History, crowd: dict[str, np.ndarray], metadata: HashtagMetadata, days_back: int) -> None:
        self.days_back, self.panel_keys, self.name_words = days_back, panel.keys, metadata.words
        size, uses = len(metadata.words), panel.uses
        dimensions = zip(HASHTAG_DIMENSIONS, metadata.profiles.means(days_back, size).T, strict=True)
        self.hashtags = {name: values.astype(np.float32) for name, values in crowd.items()}
        self.hashtags |= {f"dimensions/hashtag_{name}": values for name, values in dimensions}
        self.hashtags["season/names_a_year"] = metadata.has_number.astype(np.float32)
        known = {name: np.nan_to_num(values) for name, values in crowd.items()}
        self.rising = (
            known["popularity/share_7d"] + known["popularity/share_28d"] / 4 + known["popularity/share_112d"] / 8
        )
        self.seasonal = known["season/share_year_1"] + known["season/share_mean"] + known["season/nearby"] / 10
        live = np.zeros(size, bool)
        live[self.expected(_LIVE)] = True
        live &= crowd["popularity/users_ever"] > 1

        self._rare_hashtags = (
            np.log((len(panel.keys) + 1) / (uses.by_hashtag(uses.count(Span(days_back)) > 0) + 0.5)) + 1
        )
        self.panel_tastes = _transposed(self.tastes(panel))
        seasons = [(uses.count(years_ago(years, -3, 31).earlier(days_back)) > 0) / years for years in YEARS]
        self.panel_use = {
            "week": uses.matrix(-np.expm1(-uses.decayed(days_back, 4))),
            "lately": uses.matrix(-np.expm1(-uses.decayed(days_back, 21))),
            "season": uses.matrix(np.sum(seasons, axis=0)),
            "ever": _only(uses.matrix(uses.count(last(2 * YEAR).earlier(days_back)) > 0), live),
        }
        self.panel_use = {
            name: capped(rows, _TASTES).astype(np.float32) if name != "ever" else rows
            for name, rows in self.panel_use.items()
        }
        self.panel_posted = {days: uses.matrix(uses.count(last(days).earlier(days_back)) > 0) for days in (7, 28)}
        self.panel_mean = {name: rows.sum(axis=0) / len(panel.keys) for name, rows in self.panel_use.items()}
        self.panel_profiles = panel.profiles.means(days_back, len(panel.keys))
        self._learn_posts(panel, live)
        grams = weighted(
            metadata.spellings, _rarity(metadata.spellings[np.flatnonzero(crowd["popularity/users_ever"])])
        )
        self.spellings, self.live_spellings = grams, _transposed(_only_rows(grams, live))
        self.thresholds = _thresholds(panel, live, days_back)

    @staticmethod
    def leading(values: np.ndarray, count: int) -> np.ndarray:
        order = np.argsort(-values.round(12), kind="stable")[:count]
        return order[values[order] > 0]

    def expected(self, count: int) -> np.ndarray:
        """The hashtags most in use now, or at this time in earlier years."""
        return self.leading(self.rising + self.seasonal / 2, count)

    def tastes(self, history: History) -> sp.csr_array:
        return weighted(history.uses.matrix(history.uses.decayed(self.days_back, 180)), self._rare_hashtags, _TASTES)

    def topics(self, wording: sp.csr_array) -> np.ndarray:
        """Each user's wording of the last 112 days, as a unit vector of a few latent topics."""
        return self._topics_of(self._common(wording))

    def _topics_of(self, common: sp.csr_array) -> np.ndarray:
        found = (common @ self._topic_basis - self._topic_centre) * (lengths(common) > 0)[:, None]
        return found * ratio(np.ones(1), np.linalg.norm(found, axis=1, keepdims=True), 0).astype(np.float32)

    def _common(self, wording: sp.csr_array) -> sp.csr_array:
        return weighted(wording[:, self._topic_words], self.rare_words[self._topic_words])

    def _learn_posts(self, panel: History, live: np.ndarray) -> None:
        """Each live hashtag's keywords, the hashtags that share its posts, and the topics of the panel's wording."""
        recent = panel.words[last(112).earlier(self.days_back).within(panel.age)]
        having = np.bincount(recent.indices, minlength=WORDS)
        self.rare_words = np.log((recent.shape[0] + 1) / (having + 1)).astype(np.float32)
        part = last(WORD_DAYS).earlier(self.days_back).within(panel.age)
        tags = scale_rows(panel.tags[part], 0.1 + np.exp2((self.days_back - panel.age[part]) / 28)).astype(np.float32)
        posts = _transposed(_only(tags, live))
        words = posts @ panel.words[part]
        self.keywords = _transposed(weighted(words, self.rare_words, _KEYWORDS))
        together = posts @ panel.tags[part]
        together.data[together.indices == row_of_entries(together)] = 0
        together = scale_rows(together, 1 / (tags.sum(axis=0) + 1))
        together.eliminate_zeros()
        self.companions = _transposed(capped(together, _COMPANIONS)).astype(np.float32)

        self._topic_words = np.sort(self.leading(having * (having > 2), _TOPIC_WORDS))
        common = self._common(panel.wording(last(112).earlier(self.days_back)))
        centre = common.sum(axis=0) / max(np.count_nonzero(lengths(common)), 1)
        self._topic_basis = _leading_directions(common[np.flatnonzero(lengths(common))], centre)
        self._topic_centre = centre @ self._topic_basis
        self.panel_topics = self._topics_of(common)


def _only_rows(rows: sp.csr_array, chosen: np.ndarray) -> sp.csr_array:
    found = scale_rows(rows, chosen)
    found.eliminate_zeros()
    return found


def _leading_directions(rows: sp.csr_array, centre: np.ndarray) -> np.ndarray:
    """Columns x _TOPICS: about the first principal components of the rows, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], min(_TOPICS, *rows.shape)))
    for _ in range(3):
        scores = rows @ basis - centre @ basis
        basis = np.linalg.qr(rows.T @ scores - np.outer(centre, scores.sum(axis=0)))[0]
    return basis.astype(np.float32)


def _thresholds(panel: History, live: np.ndarray, days_back: int) -> np.ndarray:
    """MTLT's parameters, from the panel's last weeks."""

    def aged(ages: sp.csr_array) -> sp.csr_array:
        return sp.csr_array(entries_within(ages, Span(days_back)).multiply(with_values(ages, ages.data - days_back)))

    spreading = live & (panel.uses.by_hashtag(panel.uses.extremes(days_back)[1] <= 7 * _MTLT_WEEKS) > 1)
    theirs = Followees(aged(panel.followees.edges), aged(_only(panel.followees.first_use, spreading)))
    weeks = [panel.posts(last(7).earlier(days_back + 7 * week)) > 0 for week in reversed(range(_MTLT_WEEKS))]
    first_use = panel.uses.matrix(np.nan_to_num(panel.uses.extremes(days_back)[1]))
    fitted = fit_thresholds(count_trials(theirs, first_use, np.column_stack(weeks), 0, unexposed_too=False), 1)
    return np.where(spreading[:, None], fitted, np.nan)
