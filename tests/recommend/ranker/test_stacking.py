import numpy as np
import pytest
from scipy.special import expit

from spark_hashtags.recommend.ranker.plan import OLDEST_DAY, TrainingPlan
from spark_hashtags.recommend.ranker.stacking import fit_stack, folds

EASE = "neighbours/ease_lately_over_best"


@pytest.mark.parametrize("days", [90, 130, 200, 400, 3_000])
def test_no_fold_trains_on_a_window_that_overlaps_one_that_it_holds_out(days):
    plan = TrainingPlan.of((np.arange(OLDEST_DAY) < days).astype(int), 500)
    days_back = np.repeat(plan.days_before_cutoff, 3)
    found = folds(days_back, plan.window)
    assert len(found) >= 2
    for seen, unseen in found:
        assert np.abs(np.subtract.outer(days_back[seen], days_back[unseen])).min() >= plan.window


@pytest.mark.parametrize("times", [[28], [28, 35], [28, 35, 42]])
def test_times_too_close_to_purge_are_still_held_out(times):
    found = folds(np.repeat(times, 8), 28)
    assert sorted(np.concatenate([unseen for _, unseen in found])) == list(range(8 * len(times)))
    assert all(len(seen) and not set(seen) & set(unseen) for seen, unseen in found)


@pytest.mark.parametrize(("of_networks", "of_ease"), [(0.5, 0), (0.3, 0.8), (0, 1)])
def test_the_stack_trusts_each_part_as_far_as_it_was_right(of_networks, of_ease):
    random = np.random.default_rng(0)
    odds, columns = random.normal(-2, 3, 50_000), {EASE: random.random(50_000) ** 3}
    true = of_networks * odds + of_ease * np.log(columns[EASE] + 0.02) - 1
    stack = fit_stack(odds, columns, random.random(len(odds)) < expit(true), random.integers(1, 20, len(odds)))
    assert [stack.slope, stack.terms[0].weight] == pytest.approx([of_networks, of_ease], abs=0.05)
    assert np.abs(stack.log_odds(odds, columns) - true).mean() < 0.07
