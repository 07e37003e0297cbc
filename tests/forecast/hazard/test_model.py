import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from scipy.special import expit

from spark_hashtags.forecast.blocking import make_shard
from spark_hashtags.forecast.carry import DAY, HOUR, WEEK
from spark_hashtags.forecast.hazard.fitting import bin_factors, make_panel
from spark_hashtags.forecast.hazard.model import LocalPanels, collect_examples, forecast_hazard
from spark_hashtags.forecast.hazard.panel import WHO_FEATURES, OriginContext
from spark_hashtags.forecast.hazard.priors import FROM_FACTORS, built_in_priors
from spark_hashtags.forecast.hazard.seasons import Seasonality
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.training import LocalShards, train

SETTINGS = ForecastSettings(history=120, horizon=24)
PRIORS = built_in_priors(HOUR)
DAILY = np.exp(1.5 * np.cos(np.arange(SETTINGS.span + 24) * np.pi / 12))


def panel_of(X, tag="tag", settings=SETTINGS, blocks=1):
    user, column = np.nonzero(X)
    uses = pa.table({"user_id": user.astype(str), "bin": column, "to_bin_end": 0.5 + 0 * user, "original": user >= 0})
    pairs = [make_shard(tag, uses.filter(user % blocks == block), settings.span) for block in range(blocks)]
    shards = LocalShards(shard for shard, _ in pairs)
    V = bin_factors(train(shards, settings.origins, settings.history, HcwmfSettings(rank=3, max_sweeps=4)))
    return [make_panel(shard, members, V) for shard, (_, members) in zip(shards.shards, pairs, strict=True)]


def forecast(crowds, settings=SETTINGS, **options):
    """The first hashtag's forecast, and its users' probabilities by row."""
    panels = [panel for tag, X in crowds.items() for panel in panel_of(X, tag, settings)]
    archive = sum(X.sum(0) for X in crowds.values()) * 1.0
    one = forecast_hazard(LocalPanels(panels), list(crowds), archive, settings, **options)[panels[0].hashtag]
    p = np.zeros((len(crowds[panels[0].hashtag]), settings.horizon))
    for users, scores in panels[0].scores(one.context, one.coefficients["who"]):
        p[np.array(panels[0].user_ids.take(users).to_pylist(), int)] = expit(scores + one.intercepts)
    return one, p


def steady(seed, users=600):
    rng = np.random.default_rng(seed)
    rates = expit(np.log(np.outer(0.02 * np.exp(rng.normal(size=users)), DAILY)))
    return rng.random((users, SETTINGS.span)) < rates[:, :-24], rates[:, -24:]


def test_a_steady_crowd_is_forecast_near_its_true_rates():
    X, rates = steady(0)
    one, p = forecast({"tag": X})
    assert np.corrcoef(p.ravel(), rates.ravel())[0, 1] > 0.85
    assert one.posters.sum() == pytest.approx(rates.sum(), rel=0.2)
    assert ((one.quantile(0.1) <= rates.sum(0)) & (rates.sum(0) <= one.quantile(0.9))).all()
    assert p.sum(0) == pytest.approx(one.returners, rel=0.005)


def test_a_crowd_that_never_returns_is_forecast_as_newcomers():
    columns = np.repeat(np.arange(SETTINGS.span), np.round(10 * DAILY[:-24]).astype(int))
    one, _ = forecast({"tag": np.eye(SETTINGS.span, dtype=bool)[columns]})
    assert ((one.quantile(0.1) <= 10 * DAILY[-24:]) & (one.quantile(0.9) >= 10 * DAILY[-24:])).all()
    assert one.returners.sum() < 0.05 * one.newcomers.sum()


def test_a_hashtag_that_has_fallen_silent_is_forecast_to_stay_so():
    X, rates = steady(1)
    X[:, -60:] = False
    assert forecast({"tag": X})[0].posters.sum() < 0.03 * rates.sum()


def test_a_crowd_that_posts_all_day_is_expected_back_and_one_that_posted_once_is_not():
    rng, working_hours = np.random.default_rng(0), np.arange(24) // 8 == 1
    live = np.zeros((100, SETTINGS.span), bool)
    live[:, -24:] = rng.random((100, 24)) < 0.4 * working_hours
    news = np.eye(SETTINGS.span, dtype=bool)[np.nonzero(live)[1]]  # the same posts, each by somebody else
    again, fleeting = (forecast({"tag": X})[0].posters.sum() / live.sum() for X in (live, news))
    assert 0.7 < again < 2 and fleeting < 0.6 * again


def test_a_post_excites_its_author_for_a_while():
    X, _ = steady(2)
    X[:2] = False
    X[:2, -30] = X[0, -1] = X[1, -8] = True
    _, p = forecast({"tag": X})
    assert p[0, 0] / p[1, 0] > 1.2 * p[0, 10] / p[1, 10]


def test_a_new_hashtag_takes_its_rhythm_and_coefficients_from_the_others():
    new = np.zeros((20, SETTINGS.span), bool)
    new[:, -2:] = True
    (alone, _), (among, _) = forecast({"new": new}), forecast({"new": new, "old": steady(3)[0]})
    assert (
        among.posters[20:].sum() / among.posters[10:14].sum()
        > 1.5 * alone.posters[20:].sum() / alone.posters[10:14].sum()
    )
    assert alone.coefficients["who"] == pytest.approx(0.7 * PRIORS["who"].mean)
    assert alone.coefficients["who"].tolist() != among.coefficients["who"].tolist()


def test_the_factors_have_weight_unless_they_are_left_out():
    X, columns = steady(4)[0], [list(PRIORS["who"].means).index(name) for name in FROM_FACTORS]
    assert forecast({"tag": X})[0].coefficients["who"][columns].all()
    assert not forecast({"tag": X}, without=FROM_FACTORS)[0].coefficients["who"][columns].any()


def test_features_come_in_the_order_of_their_priors():
    X = steady(5, 20)[0]
    (panel,) = panel_of(X)
    census, volume = collect_examples(LocalPanels([panel]), ["tag"], X.sum(0) * 1.0, SETTINGS, 0)[0]["tag"]
    ((_, who),) = panel._features(OriginContext(0, census.posters, 24, Seasonality(HOUR)), [np.arange(2)])
    names = {"who": who, "size": volume.size, "timing": volume.timing}
    assert tuple(who) == WHO_FEATURES
    for priors in (PRIORS, built_in_priors(DAY)):
        assert all(list(prior.means) == list(names[name.split("_")[-1]]) for name, prior in priors.items())


def test_an_earlier_origin_sees_nothing_that_followed_it():
    X, origin = steady(6, 80)[0], SETTINGS.origins[2]
    other = np.hstack([X[:, :-origin], steady(7, 80)[0][:, -origin:]])
    first, second = (
        collect_examples(LocalPanels(panel_of(Y)), ["tag"], Y.sum(0) * 1.0, SETTINGS, 0)[1]["tag"][1]
        for Y in (X, other)
    )
    assert first.followed.tolist() != second.followed.tolist()
    np.testing.assert_equal(first.volume, second.volume)
    context = OriginContext(origin, X.sum(0)[:-origin][-SETTINGS.history :], 24, Seasonality(HOUR))
    np.testing.assert_allclose(*(panel_of(Y)[0].sample(context, 1e9, 0).features for Y in (X, other)), atol=1e-9)


def test_a_sample_is_bounded_and_does_not_depend_on_the_blocks():
    X = steady(8, 3000)[0]
    context = OriginContext(12, X.sum(0)[:-12][-SETTINGS.history :], 12, Seasonality(HOUR))
    whole, split = (
        np.sort(np.hstack([p.sample(context, 300, 0).weight for p in panel_of(X, blocks=n)])) for n in (1, 7)
    )
    assert whole.tolist() == split.tolist()
    assert len(whole) == pytest.approx(300, rel=0.2)
    assert whole.sum() == pytest.approx(X[:, :-12][:, -SETTINGS.history :].any(1).sum(), rel=0.2)


@hypothesis_settings(max_examples=20)
@given(
    st.sampled_from(["1s", "7m", "1h", "5h", "1d", "3d", "2w"]),
    st.sampled_from([1, 2, 90]),
    st.sampled_from([1, 3, 60]),
    st.sampled_from([1, 15]),
    st.sampled_from([0, 0.1, 1]),
)
def test_any_grid_and_crowd_give_probabilities(width, history, horizon, users, density):
    settings = ForecastSettings(bin=width, history=history, horizon=horizon)
    X = np.random.default_rng(0).random((users, settings.span)) < density
    X[:, -history] = True
    with np.errstate(invalid="raise", divide="raise", over="raise"):
        one, p = forecast({"tag": X}, settings)
    assert ((p > 0) & (p < 1)).all()
    assert (np.isfinite(one.quantile(0.9)) & (one.posters < 3 * users)).all()


@pytest.mark.parametrize(("bin_seconds", "cycle"), [(HOUR, 24), (900, 96), (DAY, 7)])
def test_rhythm_peaks_whole_cycles_from_past_peaks(bin_seconds, cycle):
    series, seasonality = np.tile(np.eye(cycle)[5], 4)[2:], Seasonality(bin_seconds)
    assert seasonality.rhythm(series, 1, 0, cycle).argmax() == seasonality.rhythm(series, 1, -cycle, 0).argmax() == 5
    assert np.ptp(Seasonality(WEEK).rhythm(series, 1, 0, 5)) < 1e-12


def test_a_quiet_weekday_counts_only_if_both_weeks_had_it():
    week = np.repeat([100.0, 10, 100, 100, 100, 100, 100], 24)
    assert Seasonality(HOUR).weekday(np.tile(week, 2), 0, 48)[[12, 36]] == pytest.approx([0, np.log(80 / 710)])
    assert not Seasonality(HOUR).weekday(np.append(np.full(168, 100), week), 0, 48).any()
