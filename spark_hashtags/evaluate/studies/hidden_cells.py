"""The hCWMF paper's experiment: hide some of a hashtag's ones, and predict them.

Alone, that rewards predicting 1 everywhere, so as many zeros are hidden too. The paper does not say whether G is built
from the training cells or from all of them, which tells it where the hidden ones are. Both readings are run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import timedelta
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from pyspark.sql import functions as F

from spark_hashtags.evaluate.cell_scores import CellPredictions, figure, groups_of, in_sample, mean_of
from spark_hashtags.evaluate.settings import EvaluateSettings
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.forecast.activity import Indices, ones_matrix
from spark_hashtags.forecast.baselines import arma, markov
from spark_hashtags.forecast.blocking import Packed, ShardUsers, binned_uses, pack
from spark_hashtags.forecast.hcwmf.kernel import UserBlock
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix
from spark_hashtags.forecast.hcwmf.trainer import fit
from spark_hashtags.forecast.selection import choose_hashtags
from spark_hashtags.forecast.settings import ForecastSettings
from spark_hashtags.forecast.shard import Shard

HIDDEN_PERCENTS, RANKS, LARGER_MU = (10, 20, 30, 40, 50), (5, 10, 15, 20, 25), (1.0, 10.0)
ARMA_USERS = 60
_MAIN_PERCENT = 30  # the rank sweep's, and the printed table's

Setting = tuple[tuple[str, object], ...]


class HoldoutSplit(NamedTuple):
    """A 0/1 matrix with some cells held out. Cells are numbered `user * bins + bin`, and sorted."""

    shape: tuple[int, int]
    ones: Indices  # hidden or not
    hidden: Indices

    @property
    def known_ones(self) -> Indices:
        return np.setdiff1d(self.ones, self.hidden)

    def matrix(self, cells: Indices) -> sp.csr_array:
        return ones_matrix(*np.divmod(cells, self.shape[1]), self.shape)


def hide(X: sp.csr_array, percent: int, rng: np.random.Generator) -> HoldoutSplit:
    """Hold out this percentage of the ones, and as many zeros."""
    ones = np.sort(np.ravel_multi_index(X.nonzero(), X.shape))
    count, zeros = round(len(ones) * percent / 100), X.shape[0] * X.shape[1] - len(ones)
    nth_zero = rng.choice(zeros, min(count, zeros), replace=False)
    hidden_zeros = nth_zero + np.searchsorted(ones - np.arange(len(ones)), nth_zero, "right")
    return HoldoutSplit(X.shape, ones, np.union1d(rng.choice(ones, count, replace=False), hidden_zeros))


def factorised(split: HoldoutSplit, settings: HcwmfSettings, leak: bool) -> Matrix:
    """Fit the model and return U V' at the hidden cells. With `leak`, G is built from the hidden ones too."""
    ones = split.matrix(split.ones if leak else split.known_ones)
    (U,), trainer = fit([UserBlock(ones, np.ones(split.shape[0]), settings, split.matrix(split.hidden) * 1.0)])
    user, column = np.divmod(split.hidden, split.shape[1])
    return (U[user] * trainer.V[column]).sum(1)


def _predictions(
    split: HoldoutSplit, settings: HcwmfSettings, ranks: tuple[int, ...], rng: np.random.Generator
) -> Iterator[tuple[str, Setting, Matrix]]:
    """Yield each model's predictions, with NaN at the cells that it was not asked about. Shape (hidden,)."""
    for rank in dict.fromkeys((settings.rank, *ranks)):
        for mu in sorted({settings.mu, *LARGER_MU} - {0}):
            for reading in ("training", "all"):
                varied = settings.model_copy(update={"rank": rank, "mu": mu})
                setting = (("rank", rank), ("mu", f"{mu:g}"), ("g_from", reading))
                yield "hcwmf", setting, factorised(split, varied, leak=reading == "all")
        yield "wmf", (("rank", rank),), factorised(split, settings.model_copy(update={"rank": rank, "mu": 0}), False)
    user, few = split.hidden // split.shape[1], np.full(len(split.hidden), np.nan)
    asked = np.isin(user, rng.permutation(np.unique(user))[:ARMA_USERS])
    few[asked] = arma(split.known_ones, split.hidden[asked], split.shape[1])
    yield "arma", (), few
    yield "markov", (), markov(split.known_ones, split.hidden, split.shape)
    yield "random", (), rng.integers(2, size=len(user)).astype(float)
    yield "always-1", (), np.ones(len(user))


def _trial(
    shard: Shard, members: ShardUsers, percent: int, settings: HcwmfSettings
) -> Iterator[tuple[tuple[str, Setting, str], str, np.ndarray, int]]:
    user_ids = members.user_ids.to_numpy(zero_copy_only=False)
    order = np.argsort(user_ids)  # so that the split does not depend on the order of the posts
    rng = np.random.default_rng([settings.seed, percent])
    split = hide(shard.rows[members.row_of[order]][:, shard.rows.indices.min() :], percent, rng)
    group, truth = groups_of(user_ids[order])[split.hidden // split.shape[1]], np.isin(split.hidden, split.ones) * 1.0
    ranks = RANKS if percent == _MAIN_PERCENT else ()
    for model, setting, predicted in _predictions(split, settings, ranks, rng) if truth.any() else ():
        cells = CellPredictions(group, truth, predicted).where(~np.isnan(predicted))
        ones, zeros = cells.where(cells.truth == 1), cells.where(cells.truth == 0)
        for metric, score in {"rmse_ones": ones.rmse(), "rmse_zeros": zeros.rmse(), "auc": cells.auc()}.items():
            yield (model, (("hidden_percent", percent), *setting), metric), shard.hashtag, score, len(ones.truth)


def run(archive: Archive) -> list[Metric]:
    grid, settings = archive.options[ForecastSettings], archive.options[HcwmfSettings]
    sizes = choose_hashtags(archive.posts, archive.as_of, grid)
    uses = binned_uses(archive.posts, archive.as_of, grid.bin_seconds, grid.history)
    uses = uses.where(F.col("hashtag").isin(list(sizes)))
    share = archive.options[EvaluateSettings].sample / F.count_distinct("user_id")
    shares = uses.groupBy("hashtag").agg(share.alias("share"))
    sampled = uses.join(F.broadcast(shares), "hashtag").where(in_sample(F.col("share"), settings.seed))
    tasks = {task: number for number, task in enumerate((tag, p) for tag in sizes for p in HIDDEN_PERCENTS)}

    def to_tasks(block: Packed) -> Iterator[tuple[int, tuple[Shard, ShardUsers, int]]]:
        for shard, members in block:
            yield from ((tasks[shard.hashtag, percent], (shard, members, percent)) for percent in HIDDEN_PERCENTS)

    trials = pack(sampled, sizes, dict.fromkeys(sizes, 1), grid.history).map(to_tasks).shuffle(len(tasks))
    scored = trials.map(
        lambda received: [
            score for shard, members, percent in received for score in _trial(shard, members, percent, settings)
        ]
    )
    scores: dict[tuple[str, Setting, str], dict[str, np.ndarray]] = defaultdict(dict)
    ones: Counter[tuple[tuple[str, Setting, str], str | None]] = Counter()
    for key, hashtag, score, count in chain.from_iterable(scored.stream()):
        scores[key][hashtag] = score
        ones.update({(key, hashtag): count, (key, None): count})
    return [
        figure(
            model,
            metric,
            score,
            ones[(model, setting, metric), hashtag],
            hashtag,
            dict(setting) | _sweep(dict(setting), settings),
        )
        for (model, setting, metric), by_hashtag in scores.items()
        for hashtag, score in ((None, mean_of(list(by_hashtag.values()))), *by_hashtag.items())
    ]


def _sweep(setting: dict[str, object], settings: HcwmfSettings) -> dict[str, str]:
    return {"varied": "hidden" if setting.get("rank", settings.rank) == settings.rank else "rank"}


STUDY = Study(
    "hcwmf",
    f"error on {_MAIN_PERCENT}% of the ones, hidden, and on as many zeros. g_from all is a leak",
    run,
    headline=lambda f: (
        not f.hashtag and (f.setting["hidden_percent"], f.setting["varied"]) == (_MAIN_PERCENT, "hidden")
    ),
    settings=(ForecastSettings, HcwmfSettings),
    cases="hidden ones",
    test_window=lambda _: timedelta(0),
)
