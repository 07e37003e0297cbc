"""Compute what all users' features share at one time. Its size is bounded by the vocabulary and the reference users."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from spark_hashtags.common.arrays import ratio
from spark_hashtags.common.sparse import (
    capped,
    keep_entries,
    lengths,
    row_of_entries,
    scale_rows,
    unit_rows,
    with_values,
)
from spark_hashtags.recommend.models.ease import ease_weights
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

HASHTAG_DIMENSIONS = ("sentiment", "controversy", "content_richness", "hotness", "trend_momentum")
WORD_DAYS = YEAR + 28
_LIVE, _KEYWORDS, _CO_OCCURRING, _TASTES, _TOPICS, _MTLT_WEEKS = 5_000, 40, 30, 300, 24, 8
_TOPIC_WORDS = 5_000
_EASE_HASHTAGS, _RIDGE_EVER, _RIDGE_LATELY = 800, 300, 50
LATELY = 7  # the half-life in days of the second EASE
_RARE_IDF, _STRONG_KEYWORD, _WEAKEST_MATCH = 3.5, 0.08, 0.1  # a rare word is in under 3% of posts


class HashtagMetadata(NamedTuple):
    """The facts about each hashtag that do not come from counting its users."""

    words: np.ndarray  # hashtags: the hashed word of each name
    spellings: sp.csr_array  # hashtags x WORDS: its hashed 4-grams
    names_a_year: np.ndarray
    profiles: WeeklyDimensions

    @classmethod
    def of(cls, names: pa.Array, profiles: WeeklyDimensions) -> "HashtagMetadata":
        numbered = pc.match_substring_regex(names, r"(19|20)\d\d").to_numpy(zero_copy_only=False)
        return cls(as_words(names), spellings(names), numbered, profiles)


class Ease(NamedTuple):
    items: np.ndarray  # the hashtags that it covers, ascending
    weights: np.ndarray  # items x items


def tf_idf(rows: sp.csr_array, weights: np.ndarray, most: int | None = None) -> sp.csr_array:
    """Return unit rows of log(1 + count) times each column's weight, with at most `most` entries a row."""
    found = with_values(rows, np.log1p(rows.data) * weights[rows.indices])
    found.eliminate_zeros()
    return unit_rows(capped(found, most) if most else found).astype(np.float32)


def _idf(rows: sp.csr_array) -> np.ndarray:
    """Return each column's inverse document frequency; 0 if only one row has it, since that links nothing."""
    document_counts = np.bincount(rows.indices, minlength=rows.shape[1])
    return np.log((np.count_nonzero(lengths(rows)) + 1) / (document_counts + 0.5)) * (document_counts > 1)


def _keep_columns(rows: sp.csr_array, chosen: np.ndarray) -> sp.csr_array:
    return keep_entries(rows, chosen[rows.indices])


def _transposed(rows: sp.csr_array) -> sp.csr_array:
    return sp.csr_array(rows.T)


class FeatureContext:
    """The statistics of hashtags and of the reference users, as of `days_back` days before the cutoff.

    Everyone's neighbours are found among the reference users, so the cost is linear in users.
    """

    def __init__(
        self, reference: History, popularity: dict[str, np.ndarray], metadata: HashtagMetadata, days_back: int
    ) -> None:
        self.days_back, self.reference_keys, self.name_words = days_back, reference.keys, metadata.words
        live = self._prepare_hashtags(popularity, metadata)
        self._prepare_neighbours(reference, live)
        self.ease_ever = self._ease(self.reference_use["ever"], _RIDGE_EVER)
        lately = reference.uses.matrix(np.tanh(reference.uses.decayed(days_back, LATELY)))
        self.ease_lately = self._ease(lately, _RIDGE_LATELY)
        self.reference_profiles = reference.profiles.means(days_back, len(reference.keys))
        self._prepare_words(reference, live)
        self._prepare_spellings(metadata, popularity["popularity/users_ever"], live)
        self.thresholds = _thresholds(reference, live, days_back)

    def _prepare_hashtags(self, popularity: dict[str, np.ndarray], metadata: HashtagMetadata) -> np.ndarray:
        """Gather the features of hashtags alone, and return the mask of the live hashtags. Shape (hashtags,).

        A hashtag is live if it is among the most popular or seasonal, and more than one user has posted it.
        """
        size = len(metadata.words)
        dimensions = zip(HASHTAG_DIMENSIONS, metadata.profiles.means(self.days_back, size).T, strict=True)
        self.hashtags = {name: values.astype(np.float32) for name, values in popularity.items()}
        self.hashtags |= {f"dimensions/hashtag_{name}": values for name, values in dimensions}
        self.hashtags["season/names_a_year"] = metadata.names_a_year.astype(np.float32)
        known = {name: np.nan_to_num(values) for name, values in popularity.items()}
        self.rising = (
            known["popularity/share_7d"] + known["popularity/share_28d"] / 4 + known["popularity/share_112d"] / 8
        )
        self.seasonal = (
            (known["season/share_year_1"] + known["season/share_mean"]) * known["season/due_over_dates"]
            + known["season/nearby"] / 10
            + known["season/due"] / 5_000
        )
        live = np.zeros(size, bool)
        live[self.expected(_LIVE)] = True
        return live & (popularity["popularity/users_ever"] > 1)

    def _prepare_neighbours(self, reference: History, live: np.ndarray) -> None:
        """Build what is needed to find neighbours and average their use. Shape (reference users, hashtags)."""
        uses, days_back, size = reference.uses, self.days_back, len(reference.keys)
        self._hashtag_idf = np.log((size + 1) / (uses.by_hashtag(uses.count(Span(days_back)) > 0) + 0.5)) + 1
        self.reference_tastes = _transposed(self.tastes(reference))
        seasons = [(uses.count(years_ago(years, -3, 31).earlier(days_back)) > 0) / years for years in YEARS]
        recent = {
            "week": uses.matrix(-np.expm1(-uses.decayed(days_back, 4))),
            "lately": uses.matrix(-np.expm1(-uses.decayed(days_back, 21))),
            "season": uses.matrix(np.sum(seasons, axis=0)),
        }
        self.reference_use = {name: capped(rows, _TASTES).astype(np.float32) for name, rows in recent.items()}
        self.reference_use["ever"] = _keep_columns(uses.matrix(uses.count(last(2 * YEAR).earlier(days_back)) > 0), live)
        self.reference_posted = {days: uses.matrix(uses.count(last(days).earlier(days_back)) > 0) for days in (7, 28)}
        self.reference_mean = {name: rows.sum(axis=0) / size for name, rows in self.reference_use.items()}

    def _ease(self, use: sp.csr_array, ridge: float) -> Ease:
        """Regress the use of each widely used hashtag on that of the others."""
        items = np.sort(self.leading(use.sum(axis=0), _EASE_HASHTAGS))
        used = use[:, items]
        return Ease(items, ease_weights((used.T @ used).toarray(), ridge))

    def likely_tags(self, words: sp.csr_array) -> sp.csr_array:
        """Guess the hashtags that posts would have had, from their words. Shape (posts, hashtags); rows sum to under 1.

        This is the evidence that `suggest` calls a hashtag's typical words, which is its quickest by far.
        """
        vectors = unit_rows(with_values(words, self.word_idf[words.indices]))
        match = vectors.astype(np.float32) @ self._strong_keywords
        match.data *= match.data >= _WEAKEST_MATCH
        match.eliminate_zeros()
        match.data *= match.data * match.data
        return scale_rows(match, 1 / (match.sum(axis=1) + 0.02))

    def _prepare_spellings(self, metadata: HashtagMetadata, users_ever: np.ndarray, live: np.ndarray) -> None:
        """Build TF-IDF vectors of the 4-grams in each hashtag's name. Shape (hashtags, WORDS)."""
        self.spellings = tf_idf(metadata.spellings, _idf(metadata.spellings[np.flatnonzero(users_ever)]))
        self.live_spellings = _transposed(_keep_rows(self.spellings, live))

    @staticmethod
    def leading(values: np.ndarray, count: int) -> np.ndarray:
        """Return the indices of the `count` largest positive values, largest first."""
        order = np.argsort(-values.round(12), kind="stable")[:count]
        return order[values[order] > 0]

    def expected(self, count: int) -> np.ndarray:
        """Return the hashtags most in use now, or at this time in earlier years."""
        return self.leading(self.rising + self.seasonal / 2, count)

    def tastes(self, history: History) -> sp.csr_array:
        """Return TF-IDF vectors of each user's time-decayed uses. Shape (users, hashtags)."""
        return tf_idf(history.uses.matrix(history.uses.decayed(self.days_back, 180)), self._hashtag_idf, _TASTES)

    def topics(self, word_counts: sp.csr_array) -> np.ndarray:
        """Project word counts (users, WORDS) on the latent topics, as unit vectors. Shape (users, topics)."""
        return self._topics_of(self._common(word_counts))

    def _topics_of(self, common: sp.csr_array) -> np.ndarray:
        found = (common @ self._topic_basis - self._topic_centre) * (lengths(common) > 0)[:, None]
        return found * ratio(np.ones(1), np.linalg.norm(found, axis=1, keepdims=True), 0).astype(np.float32)

    def _common(self, word_counts: sp.csr_array) -> sp.csr_array:
        return tf_idf(word_counts[:, self._topic_words], self.word_idf[self._topic_words])

    def _prepare_words(self, reference: History, live: np.ndarray) -> None:
        """Find each live hashtag's keywords and co-occurring hashtags, and the reference users' topics."""
        recent = reference.words[last(112).earlier(self.days_back).within(reference.age)]
        document_counts = np.bincount(recent.indices, minlength=WORDS)
        self.word_idf = np.log((recent.shape[0] + 1) / (document_counts + 1)).astype(np.float32)
        part = last(WORD_DAYS).earlier(self.days_back).within(reference.age)
        items = scale_rows(reference.items[part], 0.1 + np.exp2((self.days_back - reference.age[part]) / 28)).astype(
            np.float32
        )
        posts = _transposed(_keep_columns(items, live))
        words = posts @ reference.words[part]
        # Common words count in a vector's length, but are then left out: they would match everyone with everything.
        self.keywords = _transposed(_keep_columns(tf_idf(words, self.word_idf, _KEYWORDS), self.word_idf > _RARE_IDF))
        self._strong_keywords = keep_entries(self.keywords, self.keywords.data > _STRONG_KEYWORD)
        together = posts @ reference.items[part]
        together.data[together.indices == row_of_entries(together)] = 0
        together = scale_rows(together, 1 / (items.sum(axis=0) + 1))
        together.eliminate_zeros()
        self.co_occurrence = _transposed(capped(together, _CO_OCCURRING)).astype(np.float32)

        self._topic_words = np.sort(self.leading(document_counts * (document_counts > 2), _TOPIC_WORDS))
        common = self._common(reference.word_counts(last(112).earlier(self.days_back)))
        centre = common.sum(axis=0) / max(np.count_nonzero(lengths(common)), 1)
        self._topic_basis = _principal_axes(common[np.flatnonzero(lengths(common))], centre)
        self._topic_centre = centre @ self._topic_basis
        self.reference_topics = self._topics_of(common)


def _keep_rows(rows: sp.csr_array, chosen: np.ndarray) -> sp.csr_array:
    found = scale_rows(rows, chosen)
    found.eliminate_zeros()
    return found


def _principal_axes(rows: sp.csr_array, centre: np.ndarray) -> np.ndarray:
    """Approximate the rows' first principal components by subspace iteration. Shape (columns, _TOPICS)."""
    basis = np.random.default_rng(0).standard_normal((rows.shape[1], min(_TOPICS, *rows.shape)))
    for _ in range(3):
        scores = rows @ basis - centre @ basis
        basis = np.linalg.qr(rows.T @ scores - np.outer(centre, scores.sum(axis=0)))[0]
    return basis.astype(np.float32)


def _thresholds(reference: History, live: np.ndarray, days_back: int) -> np.ndarray:
    """Fit MTLT to the reference users' last weeks. Shape (hashtags, 2); NaN for one that is not spreading."""

    def aged(ages: sp.csr_array) -> sp.csr_array:
        return sp.csr_array(entries_within(ages, Span(days_back)).multiply(with_values(ages, ages.data - days_back)))

    spreading = live & (
        reference.uses.by_hashtag(reference.uses.last_and_first_use(days_back)[1] <= 7 * _MTLT_WEEKS) > 1
    )
    items, fitted = np.flatnonzero(spreading), np.full((len(live), 2), np.nan)
    if not len(items):
        return fitted
    theirs = Followees(aged(reference.followees.edges), aged(reference.followees.first_use[:, items]))
    weeks = [reference.posts(last(7).earlier(days_back + 7 * week)) > 0 for week in reversed(range(_MTLT_WEEKS))]
    first_use = reference.uses.matrix(np.nan_to_num(reference.uses.last_and_first_use(days_back)[1]))
    trials = count_trials(theirs, first_use[:, items], np.column_stack(weeks), 0, unexposed_too=False)
    fitted[items] = fit_thresholds(trials, 1)
    return fitted
