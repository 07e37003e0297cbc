"""A small neural network for log odds: one hidden layer of rectified units, beside a linear term.

Trees can tell apart the few thousand (hashtag, time) cases of an archive by their hashtag's features, and learn them by
heart. A smooth function with weight decay cannot, and it trains in a second.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from spark_hashtags.common.arrays import to_bits

_HIDDEN, _BATCH = 32, 512
_EPOCHS, _FEWEST_STEPS = 4, 400
_LEARNING_RATE, _WEIGHT_DECAY = 0.005, 0.5
_SCALE_SAMPLE, _SCALE_BITS = 20_000, 8
_LIMIT = 6  # standard deviations
_TILE_ROWS = 2_048  # a tile's inputs then stay in the processor's cache
# Inputs and trained weights are multiples of these. Their sums of products are then exact, so a row's score does not
# depend on the order in which BLAS adds, or on the rows beside it.
_INPUT_STEP, _WEIGHT_STEP = 2.0**-6, 2.0**-10
_BITS_OF_ONE = np.float32(1).view(np.int32)


class InputScaling(NamedTuple):
    """Maps each feature x to (sign(x) log(1 + |x| / unit) - mean) * factor, with 0 for a missing x.

    A feature that is often missing gets a second input, which marks that.
    """

    unit: np.ndarray  # (features,)
    marked: np.ndarray  # indices of the features with a mark
    mean: np.ndarray  # (inputs,): the features, and then the marks
    factor: np.ndarray  # one over the standard deviation
    lowest: np.ndarray  # in training, in steps. A network would extrapolate, so later inputs are held within these
    highest: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "InputScaling":
        """`features` has shape (features, examples). The unit is the lower quartile of a feature's non-zero sizes."""
        sample = np.ascontiguousarray(features[:, :: max(1, features.shape[1] // _SCALE_SAMPLE)])
        sizes = (np.abs(row[np.isfinite(row) & (row != 0)]) for row in sample)
        unit = _coarse(np.array([max(1e-9, np.quantile(row, 0.25)) if len(row) else 1 for row in sizes]))
        marked = np.flatnonzero((~np.isfinite(sample)).mean(1) > 0.02)
        inputs = cls(unit, marked, unit, unit, unit, unit)._compressed(list(sample))
        # An input that never varied must stay 0, since its weights have learned nothing.
        deviation = inputs.std(1, float)
        mean, factor = _coarse(inputs.mean(1, float)), _coarse((deviation > 1e-6) / (deviation + 1e-2))
        ends = (((end - mean) * factor).clip(-_LIMIT, _LIMIT) for end in (inputs.min(1), inputs.max(1)))
        return cls(unit, marked, mean, factor, *(np.rint(end / _INPUT_STEP) for end in ends))

    def _compressed(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        inputs = np.empty((len(columns) + len(self.marked), len(columns[0])), np.float32)
        values = np.stack(columns, out=inputs[: len(columns)])
        missing = ~np.isfinite(values)
        inputs[len(columns) :] = missing[self.marked]
        np.copyto(values, 0, where=missing)
        sizes = np.abs(values)
        sizes /= self.unit[:, None]
        sizes += 1
        # A float's bits, read as an integer, are its logarithm with straight lines between the powers of two.
        bits = sizes.view(np.int32)
        bits -= _BITS_OF_ONE
        np.copysign(np.multiply(bits, 2.0**-23, dtype=np.float32), values, out=values)
        return inputs

    def inputs(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Shape (inputs, rows)."""
        inputs = self._compressed(columns)
        inputs -= self.mean[:, None]
        inputs *= self.factor[:, None] / _INPUT_STEP
        np.rint(inputs, out=inputs)
        np.minimum(np.maximum(inputs, self.lowest[:, None], out=inputs), self.highest[:, None], out=inputs)
        return np.multiply(inputs, _INPUT_STEP, out=inputs)


def _coarse(values: np.ndarray) -> np.ndarray:
    return to_bits(values, _SCALE_BITS).astype(np.float32)


def _tiles(columns: Sequence[np.ndarray]) -> Iterator[list[np.ndarray]]:
    for start in range(0, max(1, len(columns[0])), _TILE_ROWS):
        yield [column[start : start + _TILE_ROWS] for column in columns]


class Weights(NamedTuple):
    """log odds = output . max(hidden @ x + hidden_bias, 0) + linear . x + bias."""

    hidden: np.ndarray  # (units, inputs)
    hidden_bias: np.ndarray  # (units,)
    output: np.ndarray  # (units,)
    linear: np.ndarray  # (inputs,)
    bias: np.ndarray  # (1,)

    def units(self, inputs: np.ndarray) -> np.ndarray:
        """The hidden layer for inputs of shape (inputs, rows). Shape (units, rows)."""
        units = self.hidden @ inputs
        units += self.hidden_bias[:, None]
        return np.maximum(units, 0, out=units)

    def log_odds(self, inputs: np.ndarray) -> np.ndarray:
        return self.output.astype(float) @ self.units(inputs).astype(float) + self.linear @ inputs + self.bias

    def gradient(self, inputs: np.ndarray, labels: np.ndarray) -> "Weights":
        """The gradient of the mean log loss."""
        units = self.units(inputs)
        error = (expit(self.output @ units + self.linear @ inputs + self.bias) - labels) / len(labels)
        back = np.outer(self.output, error) * (units > 0)
        return Weights(back @ inputs.T, back.sum(1), units @ error, inputs @ error, error.sum(keepdims=True))

    @classmethod
    def mean(cls, members: Sequence["Weights"]) -> "Weights":
        """One wider network, whose log odds are the mean of the members'. Its weights are rounded."""
        hidden, hidden_bias, output, linear, bias = zip(*members, strict=True)
        layers = np.vstack(hidden), np.concatenate(hidden_bias), np.concatenate(output) / len(members)
        parts = (*layers, np.mean(linear, 0), np.mean(bias, 0))
        return cls._make(np.rint(part / _WEIGHT_STEP) * _WEIGHT_STEP for part in parts)


def train(examples: np.ndarray, labels: np.ndarray, rows: np.ndarray, generator: np.random.Generator) -> Weights:
    """Fit to these rows of `examples` (examples, inputs) by AdamW, with a rate that falls linearly to 0."""
    width, prior = examples.shape[1], logit((labels[rows].sum() + 0.5) / (len(rows) + 1))
    hidden, output = generator.standard_normal((_HIDDEN, width)) / width**0.5, generator.normal(0, 0.05, _HIDDEN)
    start = (hidden, np.zeros(_HIDDEN), output, np.zeros(width), np.full(1, prior))
    weights = Weights._make(part.astype(np.float32) for part in start)
    first, second = ([np.zeros_like(part) for part in weights] for _ in range(2))
    steps = max(_FEWEST_STEPS, _EPOCHS * len(rows) // _BATCH)
    order = np.concatenate([generator.permutation(rows) for _ in range(steps * _BATCH // len(rows) + 1)])
    for step in range(steps):
        batch, rate = order[step * _BATCH : (step + 1) * _BATCH], _LEARNING_RATE * (1 - step / steps)
        gradient = weights.gradient(examples[batch].T, labels[batch])
        for name, part, slope, mean, square in zip(Weights._fields, weights, gradient, first, second, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            part -= rate * (mean / (np.sqrt(square) + 1e-8) + (0 if name.endswith("bias") else _WEIGHT_DECAY) * part)
    return weights


class Network(NamedTuple):
    scaling: InputScaling
    weights: Weights

    @classmethod
    def cross_fitted(
        cls, features: np.ndarray, labels: np.ndarray, folds: Sequence[tuple[np.ndarray, np.ndarray]], seed: int
    ) -> tuple["Network", np.ndarray]:
        """Train a member for each fold. Return their mean, and the log odds of the examples that each held out.

        `features` has shape (features, examples). A fold is the rows to train on, and those to hold out. An example
        that none holds out gets NaN.
        """
        scaling = InputScaling.fit(features)
        examples = np.vstack([np.ascontiguousarray(scaling.inputs(tile).T) for tile in _tiles(list(features))])
        members, held_out = [], np.full(len(labels), np.nan)
        for number, (seen, unseen) in enumerate(folds):
            members.append(train(examples, labels, seen, np.random.default_rng([seed, number])))
            held_out[unseen] = members[-1].log_odds(examples[unseen].T)
        return cls(scaling, Weights.mean(members)), held_out

    def log_odds(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Shape (rows,)."""
        return np.concatenate([self.weights.log_odds(self.scaling.inputs(tile)) for tile in _tiles(columns)])

    def contributions(self, columns: Sequence[np.ndarray], groups: np.ndarray) -> np.ndarray:
        """Share out each row's log odds, less those of the mean input, among groups of features. Shape (rows, groups).

        `groups` marks each one's features, and has shape (groups, features). This is DeepLIFT's rescale rule: a unit
        passes its change back in proportion to what each input added to it.
        """
        weights, of_inputs = self.weights, np.hstack([groups, groups[:, self.scaling.marked]]).astype(np.float32)

        def credits(inputs: np.ndarray) -> np.ndarray:
            added, bias = weights.hidden @ inputs, weights.hidden_bias[:, None]
            passed = (np.maximum(added + bias, 0) - np.maximum(bias, 0)) / (added + (added == 0))
            slopes = (weights.hidden.T * weights.output) @ passed + weights.linear[:, None]
            return (of_inputs @ (inputs * slopes)).T

        return np.vstack([credits(self.scaling.inputs(tile)) for tile in _tiles(columns)])

    def as_document(self) -> dict[str, Any]:
        return {name: values.tolist() for part in self for name, values in part._asdict().items()}

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Network":
        arrays = {name: np.array(values, int if name == "marked" else np.float32) for name, values in document.items()}
        return cls(*(kind._make(arrays[name] for name in kind._fields) for kind in (InputScaling, Weights)))  # type: ignore[arg-type]
