"""The ranker's mathematics, without Spark."""

import re
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from spark_hashtags.recommend.models.threshold import Followees
from spark_hashtags.recommend.ranker.context import FeatureContext, HashtagMetadata
from spark_hashtags.recommend.ranker.evidence import REASON_GROUPS, reason_group_of, reasons
from spark_hashtags.recommend.ranker.features import FeatureBuilder
from spark_hashtags.recommend.ranker.history import History, WeeklyDimensions
from spark_hashtags.recommend.ranker.keywords import by_hash, shared_words
from spark_hashtags.recommend.ranker.learning import Examples, Predictor, examples, learn
from spark_hashtags.recommend.ranker.plan import TrainingPlan
from spark_hashtags.recommend.ranker.popularity import count_popularity, popularity_features
from spark_hashtags.recommend.ranker.words import WORDS, WordHasher, as_words, word_counts
from spark_hashtags.recommend.settings import ModelSettings
from tests.recommend import archives
from tests.recommend.reference import Reference

NAMES = pa.array(archives.TAGS)
TODAY = round(archives.AS_OF.timestamp() / 86_400)
POSTS = archives.posts(4, -800, 0, 3_000)
POSTS += [post | {"hashtags": [], "interactions": []} for post in archives.posts(5, -60, 0, 100)]


def view(posts, days_back=0, shift=0):
    """As of `days_back` days before the cutoff, where the cutoff is `shift` days before AS_OF."""
    ages = np.array([(archives.AS_OF - post["created_at"]) / timedelta(days=1) - shift for post in posts])
    posts, ages = [post for post, age in zip(posts, ages, strict=True) if age > 0], ages[ages > 0]
    authors = [archives.USER_IDS.index(post["user_id"]) for post in posts]
    tags = pa.array([[archives.TAGS.index(tag) for tag in post["hashtags"]] for post in posts], pa.list_(pa.int32()))
    table = pa.table(
        {
            "key": authors,
            "age": ages,
            "items": tags,
            "words": WordHasher(NAMES).words(pa.array([p["text"] for p in posts])),
        }
    )
    edges, first_use = np.zeros((40, 40)), np.zeros((40, len(NAMES)))
    for post, author, age, own in zip(posts, authors, ages, tags.to_pylist(), strict=True):
        others = [archives.USER_IDS.index(link["user_id"]) for link in post["interactions"]]
        edges[author, others], first_use[author, own] = (
            np.maximum(edges[author, others], age),
            np.maximum(first_use[author, own], age),
        )

    def profiles(subjects, width):
        age, values = (
            np.arange(30).repeat(subjects) * 7.0 - shift,
            np.random.default_rng(0).random((30 * subjects, width)),
        )
        return WeeklyDimensions(np.tile(np.arange(subjects), 30)[age >= 0], age[age >= 0], values[age >= 0])

    history = History.of(
        np.arange(40), table, Followees(sp.csr_array(edges), sp.csr_array(first_use)), profiles(40, 11), len(NAMES)
    )
    metadata = HashtagMetadata.of(NAMES, profiles(len(NAMES), 5))
    counted = count_popularity(history, [days_back], metadata.words)
    return FeatureBuilder(
        history,
        FeatureContext(
            history,
            popularity_features(counted.counts[0], counted.daily, days_back, TODAY - shift),
            metadata,
            days_back,
        ),
    )


def table_of(seen):
    [chunk] = seen.chunks(np.flatnonzero(seen.knows))
    found = chunk.candidates()
    return chunk.rows[found.row], found.item, chunk.features(found)


def test_features_at_an_earlier_time_know_nothing_of_what_followed():
    *pairs, looking_back = table_of(view(POSTS, days_back=56))
    *same_pairs, at_the_time = table_of(view(POSTS, shift=56))
    np.testing.assert_array_equal(pairs, same_pairs)
    for name, values in at_the_time.items():
        np.testing.assert_allclose(looking_back[name], values, rtol=1e-4, atol=1e-6, err_msg=name)


def test_features_match_plain_counts():
    rows, tags, found = table_of(view(POSTS))
    plain = Reference(POSTS, archives.USER_IDS, archives.TAGS, ModelSettings())
    week, last_year = (
        plain.summed(lambda age, span=span: span[0] < age <= span[1]) > 0 for span in ((0, 7), (337.25, 365.25))
    )
    expected = {
        "recency/uses": plain.summed(lambda _: 1)[rows, tags],
        "recency/decayed_224d": plain.decayed(224)[rows, tags],
        "recency/last_use": [min(plain.ages[row][tag], default=np.nan) for row, tag in zip(rows, tags, strict=True)],
        "popularity/users_7d": week.sum(axis=0)[tags],
        "season/share_year_1": last_year.sum(axis=0)[tags] / last_year.any(axis=1).sum(),
        "graph/adopted_ever": [plain.exposure(row, tag, 0) for row, tag in zip(rows, tags, strict=True)],
        "neighbours/users_7d": week.sum(axis=0)[tags]
        - week[rows, tags],  # so few users are all each other's neighbours
    }
    busy = rows < 36
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][busy], np.array(values)[busy], rtol=1e-5, err_msg=name)


PIECES = ["Earth", "DAY,", "day", "it's", "é", "日本語", "a", "#earth", "@day", "https://t.co/day", "—", "\n"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6)))
def test_words_match_a_regular_expression(posts):
    texts, names = [" ".join(words) for words in posts], ["earthday", "dayaday"]
    for text, found in zip(
        texts, WordHasher(pa.array(names)).words(pa.array(texts, pa.string())).to_pylist(), strict=True
    ):
        words = re.findall(r"\w+", re.sub(r"https?:\S*|[#@]\w+|'", "", text.lower()))
        phrases = {"".join(words[start : start + size]) for size in (2, 3) for start in range(len(words))}
        expected = [*{word for word in words if len(word.encode()) > 2}, *phrases.intersection(names)]
        assert found == sorted(as_words(pa.array(expected, pa.string())))


@given(st.integers(1, 3_000), st.integers(1, 10**7))
def test_a_plan_looks_only_at_windows_that_have_ended(days, users):
    plan = TrainingPlan.of(np.ones(days), users)
    assert all(0 < plan.window <= days_back < days for days_back in plan.days_before_cutoff)
    assert bool(plan.days_before_cutoff) == (days > 1) and (plan.window == 28 or days < 57)
    assert plan.user_share * users * len(plan.days_before_cutoff) <= 24_001


@pytest.fixture(scope="module")
def trained():
    plan = TrainingPlan(28, (28, 56, 84), 1, 0.5)
    found = Examples.joined(
        [part for days_back in plan.days_before_cutoff for part in examples(view(POSTS, days_back), plan, seed=0)]
    )
    return Predictor(learn(found, plan, seed=0), reason_group_of, len(REASON_GROUPS)), found


def test_probabilities_undo_the_sampling_of_negatives(trained):
    found = Examples.joined(examples(view(POSTS, 112), TrainingPlan(28, (112,), 1, negative_share=1), seed=0))
    chances = trained[0].probabilities(dict(zip(found.names, found.features, strict=True)))
    assert chances.sum() == pytest.approx(found.posted.sum(), rel=0.25)


def test_contributions_add_up_to_the_score(trained):
    predictor, columns = trained[0], table_of(view(POSTS))[2]
    odds = logit(predictor.probabilities(columns))
    assert np.ptp(odds) > 1 and np.ptp(odds - predictor.contributions(columns).sum(axis=1)) < 1e-3


def test_a_season_that_hardly_any_time_knows_is_not_learned_but_has_a_prior(trained):
    found, season = trained[1], "season/share_year_1"
    features = found.features.copy()
    features[found.names.index(season), found.days_back > 28] = np.nan
    learned = learn(found._replace(features=features), TrainingPlan(28, (28, 56, 84), 1, 0.5), seed=0)
    assert season not in learned.features

    predictor, size = Predictor(learned, reason_group_of, len(REASON_GROUPS)), len(found.posted)
    columns = dict(zip(found.names, found.features, strict=True)) | {season: np.full(size, 0.5)}
    all_year, seasonal = (columns | {"season/part_of_year": np.full(size, part)} for part in (0, 1))
    odds = logit(predictor.probabilities(seasonal))
    assert np.median(odds - logit(predictor.probabilities(all_year))) > 0
    assert np.ptp(odds - predictor.contributions(seasonal).sum(axis=1)) < 1e-3


def test_a_score_does_not_depend_on_the_rows_beside_it(trained):
    predictor, columns = trained[0], table_of(view(POSTS))[2]
    some = {name: values[5:700:3] for name, values in columns.items()}
    np.testing.assert_array_equal(predictor.probabilities(some), predictor.probabilities(columns)[5:700:3])


def test_reasons_give_the_evidence_of_the_largest_contributions(trained):
    facts = {
        "recency/uses": 4,
        "recency/last_use": 6.5,
        "neighbours/users_7d": 12,
        "neighbours/found": 50,
        "recency/user_hashtags_28d": 9,
    }
    columns = {name: np.full(2, facts.get(name, 0), np.float32) for name in trained[1].names}
    contributions = np.zeros((2, len(REASON_GROUPS)))
    for feature, values in {
        "recency/uses": (2, 0.05),
        "neighbours/week": (1, 1),
        "graph/mtlt": (5, 5),
        "recency/user_": (0, 3),
    }.items():
        contributions[:, reason_group_of(feature)] = values
    similar = "12 of 50 similar users posted it this week"

    def said(chance=0.3, among_users=False):
        def words(rows):
            return pa.array(["clinic, vaccine"] * len(rows))

        return reasons(columns, contributions, np.full(2, chance), words, among_users=among_users).to_pylist()

    assert said() == [f"used 4 times, last 6 days ago; {similar}", similar]
    assert said(among_users=True)[1] == f"the user posted 9 hashtags in the last 28 days; {similar}"
    assert said(chance=0.001)[0] == "a long shot, with only a weak sign: used 4 times, last 6 days ago"
    columns["words/match"][1], contributions[1, reason_group_of("words/match")] = 0.3, 4
    assert said()[1] == f"the user lately wrote words that go with it: clinic, vaccine; {similar}"


def test_shared_words_are_the_users_own_in_order_of_their_part_in_the_match():
    texts = pa.array(["The clinic has a Vaccine, and a booster.", "A booster seat"])
    spelt = by_hash(pa.Table.from_batches([word_counts(texts)]))
    lists = WordHasher(NAMES).words(texts)
    own = sp.csr_array((np.ones(len(lists.flatten())), lists.flatten(), lists.offsets), (2, WORDS))
    typical = as_words(pa.array(["vaccine", "nurse", "booster", "clinic", "the", "river"]))
    keywords = sp.csr_array(([0.9, 0.8, 0.3, 0.5, 0.1, 1], ([0, 0, 0, 0, 0, 1], typical)), (2, WORDS))
    named = shared_words(own, keywords, spelt, np.array([0, 0, 1]), np.array([0, 1, 0]))
    assert named.to_pylist() == ["vaccine, clinic, booster", None, "booster"]


def test_a_post_without_a_hashtag_counts_for_the_one_that_its_words_go_with():
    def post(user, days, text, hashtags):
        when = archives.AS_OF - timedelta(days=days)
        return POSTS[0] | {"user_id": f"u{user}", "created_at": when, "text": text, "hashtags": hashtags}

    tagged = [post(user, 30, "Regatta on the fjord", [archives.TAGS[-1]]) for user in range(10, 14)]
    rows, tags, found = table_of(view([*POSTS, *tagged, post(20, 1, "What a regatta", [])]))
    assert rows[(tags == len(NAMES) - 1) & (found["words/likely"] > 0.1)].tolist() == [20]
