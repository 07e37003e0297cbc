"""The studies of recommenders. They are tested here because they share the recommenders' archive and reference."""

from datetime import timedelta

import numpy as np
import pytest

from spark_hashtags.errors import UserError
from spark_hashtags.evaluate.hits import TargetRanks, draw_target_and_negatives
from spark_hashtags.evaluate.pooling import mean_of_means, weighted_means
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.studies import STUDIES, ablation, audience
from spark_hashtags.evaluate.studies.horizon import short_head
from spark_hashtags.evaluate.study import Archive
from spark_hashtags.recommend.ranker.results import lists_and_audiences
from spark_hashtags.settings import Options
from tests.recommend import archives
from tests.recommend.archives import AS_OF
from tests.recommend.reference import nearest, pattern_similarity

LATER = archives.posts(2, 0, 28, 250)


def archive_of(sources, settings, *models, first_day=-112, last_day=28):
    options = Options(EvaluateSettings(model=models, cutoffs=1), settings)
    return Archive(sources, AS_OF, AS_OF + timedelta(first_day), AS_OF + timedelta(last_day), options)


def figures(study, archive):
    STUDIES[study].check(archive)
    found = STUDIES[study].run(archive)
    assert all(f.low is None or f.low - 1e-9 <= f.value <= f.high + 1e-9 for f in found)
    return {(f.model, f.scope, f.metric, *f.setting.values()): f.value for f in found}


@pytest.fixture(scope="module")
def later_uses(reference):
    uses = np.zeros((len(reference.users), len(reference.tags)))
    for post in LATER:
        uses[reference.users.index(post["user_id"]), [reference.tags.index(tag) for tag in post["hashtags"]]] += 1
    return uses


def test_hit_rate_ranks_the_most_used_hashtag_among_the_unused(past, reference, later_uses):
    found = figures("hit-rate", archive_of(past.sources, past.settings, "top-popularity"))
    popularity, least, most = reference.top(None), [], []
    for uses in later_uses[reference.members, : reference.size]:
        if uses.any():
            negatives = popularity[uses == 0]
            hits = [
                np.clip((5 - sum(negatives > own)) / (sum(negatives == own) + 1), 0, 1)
                for own in popularity[uses == uses.max()]
            ]
            least, most = [*least, min(hits)], [*most, max(hits)]  # of several most used, any may be drawn
    assert found["top-popularity", "any", "users"] == len(most)
    assert np.mean(least) <= found["top-popularity", "any", "hit@5"] <= np.mean(most) < 1
    assert found["random", "any", "hit@5"] < found["bll", "any", "hit@5"]


def test_rivals_are_unused_and_at_most_a_thousand():
    uses = np.zeros(3_000)
    uses[[5, 6, 7]] = 1, 3, 9
    sought, negatives = draw_target_and_negatives(uses, np.arange(3_000) < 7, np.arange(3_000) % 2 == 0, (0, 1))
    assert sought == 6 and len(set(negatives)) == 1_000 and not set(negatives) & {5, 7} and all(negatives % 2)
    assert TargetRanks(*np.array([[0, 0, 0], [0, 4, 5], [0, 3, 0], [9, 9, 9]])).hits(5).tolist() == [1, 0.25, 0]


def test_overlap_matches_sets(past, reference):
    found = figures("overlap", archive_of(past.sources, past.settings))
    for side, ratings in (("user", reference.ratings), ("hashtag", reference.ratings.T)):
        interior, voters = nearest(pattern_similarity(reference.names(side), "dwt"), 4), reference.voters(side)[1]
        exterior = [[set(voters(own, other)) for other in np.flatnonzero(row)] for own, row in enumerate(ratings)]
        largest = [
            max(len(one & set(near)) / len(one | set(near)) for one in sets)
            for near, sets in zip(interior, exterior, strict=True)
        ]
        assert found[f"knn-{side}-dwt", None, "jaccard", "all", 100] == pytest.approx(np.mean(largest))


def test_horizon_sees_a_habit_that_ends(store, past):
    """From the fifth month on, everyone posts only a hashtag that was rare in training."""
    rows = archives.posts(6, -252, -84, 1_500)
    rare = min(archives.TAGS[:24], key=lambda tag: sum(tag in row["hashtags"] for row in rows))
    rows += [row | {"hashtags": [rare]} for row in archives.posts(7, -84, 28, 400)]
    found = figures(
        "horizon", archive_of(archives.sources(store, rows), past.settings, "top-popularity", first_day=-252)
    )
    months = {
        part: [key[-1] for key in found if key[:4] == ("bll", "any", "hit@20", part)] for part in ("head", "tail")
    }
    assert months == {"head": [1, 2, 3, 4], "tail": list(range(1, 9))}
    assert short_head(np.array([10, 30, 20, 20, 20])).tolist() == [False, True, True, False, False]


def test_ablation_and_audiences_measure_the_ranker(past, reference, later_uses, monkeypatch):
    archive = archive_of(past.sources, past.settings)
    monkeypatch.setattr(ablation, "sampled_snapshot", lambda *_, **__: past)  # its ranker is already trained
    monkeypatch.setattr(audience, "Snapshot", lambda *_: past)
    found = {(f.scope, f.metric, f.setting["family"]): f.value for f in ablation.ranker_figures(archive)}
    for family in ("season", "neighbours", "graph", "dimensions", "words", "all"):
        gain = found["new", "ndcg@10", family] - found["new", "ndcg@10", "recency"]
        assert found["new", "ndcg@10 gain", family] == pytest.approx(gain)
        assert (gain == 0) == (family == "season"), family  # sixteen weeks hold no earlier year

    found, rows = figures("audience", archive), lists_and_audiences(past, 20, [])[1].collect()
    adopted = [later_uses[reference.users.index(row.user_id), reference.tags.index(row.hashtag)] > 0 for row in rows]
    assert found["ranker", None, "observed", "all"] == pytest.approx(np.mean(adopted))
    assert found["ranker", None, "predicted", "all"] == pytest.approx(np.mean([row.probability for row in rows]))
    assert found["ranker", None, "precision@20"] == pytest.approx(sum(adopted) / 20 / len(reference.tags))


def test_a_window_past_the_data_is_refused_with_a_cutoff_that_works(past):
    with pytest.raises(UserError, match="Use --until 2021-05-20T00:00 or earlier"):
        STUDIES["ranking"].check(archive_of(past.sources, past.settings, last_day=10))
    with pytest.raises(UserError, match="It needs a longer archive"):
        STUDIES["ranking"].check(archive_of(past.sources, past.settings, first_day=20))
    with pytest.raises(UserError, match="needs 36 weeks of posts before --until"):
        STUDIES["horizon"].check(archive_of(past.sources, past.settings))


def test_intervals_resample_users_not_rows():
    keys, values = np.arange(400), np.random.default_rng(0).normal(size=(400, 1))
    [(mean, low, high)] = mean_of_means([keys] * 5, [values] * 5, seed=0)
    assert mean == pytest.approx(values.mean()) and high - low == pytest.approx(2 * 1.96 / 20, rel=0.15)
    assert weighted_means([keys] * 2, [values, values + 2], np.array([-1, 1]), seed=0)[0] == pytest.approx([2, 2, 2])
