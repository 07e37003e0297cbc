"""Drive the training: take the blocks' sums, update V, and decide when to stop."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from spark_hashtags.errors import UserError
from spark_hashtags.forecast.hcwmf.kernel import BinSums, UserBlock
from spark_hashtags.forecast.hcwmf.quadratics import Quadratics
from spark_hashtags.forecast.hcwmf.settings import HcwmfSettings, Matrix

_BIN_PASSES = 3
_START_NOISE = 0.05  # keeps the columns apart, and those beyond the number of bins alive
_ROUNDING = 1e-9


class SweepRequest(NamedTuple):
    """The message that a block is sent for one sweep. V has shape (M, d)."""

    V: Matrix
    rescale: Matrix  # d: multiply U's columns by this first

    def apply(self, block: UserBlock, U: Matrix) -> tuple[Matrix, BinSums]:
        """Rescale and update the block's U. Return it with the block's per-bin sums."""
        with np.errstate(over="ignore", invalid="ignore"):  # a wild fixed step is reported through the loss
            return block.sweep(U * self.rescale, self.V)


def random_start(bins: int, settings: HcwmfSettings) -> Matrix:
    """Draw a random V (M, d). The high power makes its columns differ; from even ones, several factors die at once."""
    return np.random.default_rng(settings.seed).random((bins, settings.rank)) ** 8


def start_from_posters(posters: Matrix, settings: HcwmfSettings) -> Matrix:
    """Initialise V (M, d) from the posters in each bin: their curve, then a column for each busiest bin.

    Fits end near this shape. From a random start they take tens of sweeps to find it, and often settle on lesser bins.
    """
    V = _START_NOISE * random_start(len(posters), settings)
    V[:, 0] += posters / max(posters.max(), 1)
    busiest = np.argsort(-posters, kind="stable")[: settings.rank - 1]
    V[busiest, 1 + np.arange(len(busiest))] += 1
    return V


def bin_quadratics(sums: BinSums, settings: HcwmfSettings) -> Quadratics:
    return Quadratics.unpack(sums.quadratic, sums.linear, settings.bin_regulariser)


def loss(sums: BinSums, V: Matrix, settings: HcwmfSettings) -> float:
    user_penalty = settings.user_regulariser * float(sums.user_norms.sum())
    return bin_quadratics(sums, settings).total(V) + sums.constant + user_penalty


class Trainer:
    """The state of one factorisation: V and the losses. U starts at zero, so no user's start depends on its block."""

    def __init__(self, name: str, posters: Matrix, settings: HcwmfSettings) -> None:
        self.name, self.settings = name, settings
        from_posters = settings.initial_factors == "crowd"
        self.V = start_from_posters(posters, settings) if from_posters else random_start(len(posters), settings)
        self.losses: list[float] = []
        self.converged = False
        self.request = SweepRequest(self.V, np.ones(settings.rank))

    @property
    def finished(self) -> bool:
        return self.converged or len(self.losses) >= self.settings.max_sweeps

    def update(self, sums: BinSums) -> None:
        """Finish the sweep that `request` began."""
        s = self.settings
        before = self.losses[-1] if self.losses else sums.constant + s.bin_regulariser * float(np.sum(self.V**2))
        with np.errstate(over="ignore", invalid="ignore"):
            self.V = bin_quadratics(sums, s).descend(self.request.V, s.step, _BIN_PASSES)
            after = loss(sums, self.V, s)
        if s.step is not None and not after <= before * (1 + _ROUNDING):
            raise UserError(
                f"Training {self.name} diverged: with --step {s.step:g}, sweep {len(self.losses) + 1} raised the loss "
                f"from {before:.6g} to {after:.6g}. Use a smaller step, or leave it out to get safe steps."
            )
        self.losses.append(after)
        self.converged = abs(before - after) < s.tolerance * before
        rescale = self._balance(sums.user_norms) if s.step is None else np.ones(s.rank)
        self.request = SweepRequest(self.V / rescale, rescale)

    def _balance(self, user_norms: Matrix) -> Matrix:
        """Find the scales that keep U V' and minimise the two penalties, which gradient steps do only slowly."""
        on_users, on_bins = (
            self.settings.user_regulariser * user_norms,
            self.settings.bin_regulariser * (self.V**2).sum(0),
        )
        alive = (on_users > 1e-100) & (on_bins > 1e-100)
        return np.divide(on_bins, on_users, out=np.ones_like(on_bins), where=alive) ** 0.25


def fit(blocks: Sequence[UserBlock], name: str = "hCWMF") -> tuple[list[Matrix], Trainer]:
    """Train in this process. Returns each block's U, and the trainer with V and the losses."""
    trainer = Trainer(name, np.sum([block.posters() for block in blocks], axis=0), blocks[0].settings)
    factors = [block.start() for block in blocks]
    while not trainer.finished:
        results = [trainer.request.apply(block, U) for block, U in zip(blocks, factors, strict=True)]
        factors = [U for U, _ in results]
        trainer.update(reduce(BinSums.plus, (sums for _, sums in results)))
    return factors, trainer
