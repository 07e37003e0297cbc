"""Grow LightGBM's trees, and evaluate them a split at a time over many rows. `Booster.predict` is the reference.

Walking a row down a tree mispredicts a branch at most splits. Here each split is three vector operations on bytes:
leaves are numbered from left to right, so a subtree's leaf is max(left's, goes_right * right's).
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

Node = dict[str, Any]  # as in `Booster.dump_model`
_INFINITE = 1e300  # as the dump writes it
_TILE_ROWS = 65_536  # a tree's operands then stay in the processor's cache
_FEW_ROWS = 500  # below this, NumPy's cost for each call outweighs the mispredicted branches
_BYTES = [np.array(value, np.uint8) for value in range(256)]  # quicker operands than Python's numbers


_REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


def grow_trees(
    features: np.ndarray,
    labels: np.ndarray,
    rounds: int,
    parameters: dict[str, Any],
    start: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> str:
    """Boost from the log odds `start`, and return LightGBM's text. `features` has shape (examples, features)."""
    import lightgbm  # slow to load

    usual = {"objective": "binary", "max_bin": 63, "bin_construct_sample_cnt": 30_000}
    data = lightgbm.Dataset(features, labels, weight=weights, init_score=start)
    return lightgbm.train(usual | _REPEATABLE | parameters, data, rounds).model_to_string()


class _SplitNode(NamedTuple):
    feature: int
    missing_goes_right: bool
    bin: np.ndarray  # higher ones go right
    left: "_SplitNode | None"  # None for a leaf
    right: "_SplitNode | None"
    left_leaves: int


def _splits(node: Node) -> Iterator[Node]:
    if "leaf_value" not in node:
        yield from (node, *_splits(node["left_child"]), *_splits(node["right_child"]))


def _single(thresholds: Sequence[float]) -> np.ndarray:
    """Round thresholds down to single precision, which sends every single-precision value the same way."""
    exact = np.where(np.array(thresholds) >= _INFINITE, np.inf, thresholds)
    near = exact.astype(np.float32)
    return np.where(near > exact, np.nextafter(near, np.float32(-np.inf)), near)


class Forest:
    """An ensemble of trees with at most 255 leaves each, and at most 254 thresholds a feature.

    `model` is LightGBM's text. `group` gives each feature's group, for `contributions`; by default there is one.
    """

    def __init__(self, model: str, group: Sequence[int] | None = None, groups: int = 1) -> None:
        import lightgbm  # slow to load

        self._booster = lightgbm.Booster(model_str=model)
        trees, group = self._booster.dump_model()["tree_info"], group or [0] * self._booster.num_feature()
        thresholds: dict[int, set[float]] = {}
        for node in (node for tree in trees for node in _splits(tree["tree_structure"])):
            thresholds.setdefault(node["split_feature"], set()).add(node["threshold"])
        ordered = {feature: sorted(values) for feature, values in thresholds.items()}
        self._thresholds = {feature: _single(values) for feature, values in ordered.items()}
        shape = (len(trees), max(tree["num_leaves"] for tree in trees))
        self._values, self._credits = np.zeros(shape), np.zeros((*shape, groups))

        def convert(node: Node, tree: int, first: int, credit: np.ndarray) -> tuple[_SplitNode | None, int]:
            """The subtree, whose leaves are numbered from `first`, and how many it has."""
            if "leaf_value" in node:
                self._values[tree, first], self._credits[tree, first] = node["leaf_value"], credit
                return None, 1
            feature, threshold = node["split_feature"], node["threshold"]

            def below(child: Node, start: int) -> tuple[_SplitNode | None, int]:
                more = credit.copy()
                more[group[feature]] += child.get("leaf_value", child.get("internal_value")) - node["internal_value"]
                return convert(child, tree, start, more)

            left, on_left = below(node["left_child"], first)
            right, on_right = below(node["right_child"], first + on_left)
            # A feature that was never missing in training counts a missing value as 0.
            goes_right = not node["default_left"] if node["missing_type"] == "NaN" else threshold < 0
            highest_left = _BYTES[ordered[feature].index(threshold)]
            return _SplitNode(feature, goes_right, highest_left, left, right, on_left), on_left + on_right

        self._roots = [convert(tree["tree_structure"], n, 0, np.zeros(groups))[0] for n, tree in enumerate(trees)]

    def scores(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Sum the trees' outputs for single-precision columns. Shape (rows,)."""
        if 0 < len(columns[0]) < _FEW_ROWS:
            return np.asarray(self._booster.predict(np.column_stack(columns), raw_score=True, num_threads=1))
        total = np.zeros(len(columns[0]))
        for rows, tree, leaves in self._reached(columns):
            total[rows] += self._values[tree].take(leaves, mode="wrap")
        return total

    def contributions(self, columns: Sequence[np.ndarray]) -> np.ndarray:
        """Credit each split on the way to a leaf with the change that it makes. Shape (rows, groups).

        This is Saabas's attribution. It costs one look-up a tree, where exact Shapley values cost hundreds.
        """
        trees, width, groups = self._credits.shape
        leaves = np.zeros((trees, len(columns[0])), np.uint8)
        for rows, tree, reached in self._reached(columns):
            leaves[tree, rows] = reached
        cells = (np.ascontiguousarray(leaves.T) + np.arange(trees, dtype=np.int32) * width).ravel()
        starts = np.arange(0, len(cells) + 1, trees, dtype=np.int32)
        marks = sp.csr_array((np.ones(len(cells)), cells, starts), (len(starts) - 1, trees * width))
        return marks @ self._credits.reshape(-1, groups)

    def _reached(self, columns: Sequence[np.ndarray]) -> Iterator[tuple[slice, int, np.ndarray]]:
        """Yield (rows, tree, the leaf that each row reaches), a tile of rows at a time."""
        size = len(columns[0])
        tiles = -(-size // _TILE_ROWS)
        for rows in (slice(size * tile // tiles, size * (tile + 1) // tiles) for tile in range(tiles)):
            bins = {feature: _binned(columns[feature][rows], edges) for feature, edges in self._thresholds.items()}
            for tree, root in enumerate(self._roots):
                yield rows, tree, _descend(root, bins, 0) if root else _BYTES[0]


def _binned(values: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the thresholds that each value exceeds: once with missing values lowest, and once with them highest."""
    bins = np.zeros(len(values), np.uint8)
    for threshold in thresholds:
        bins += (values > threshold).view(np.uint8)
    missing = np.isnan(values)
    return bins, bins | -missing.view(np.uint8) if missing.any() else bins


def _descend(split: _SplitNode, bins: dict[int, tuple[np.ndarray, np.ndarray]], first: int) -> np.ndarray:
    """Return the leaf that each row reaches, counted from `first`."""
    feature, missing_goes_right, highest_left, left, right, left_leaves = split
    leaf = np.greater(bins[feature][missing_goes_right], highest_left).view(np.uint8)
    if left:
        start = first + left_leaves
        np.multiply(leaf, _descend(right, bins, start) if right else _BYTES[start], leaf)
        return np.maximum(leaf, _descend(left, bins, first), out=leaf)
    # NumPy's maximum with a constant is ten times as slow as a sum.
    if right:
        np.multiply(leaf, _descend(right, bins, 1), leaf)
    return np.add(leaf, _BYTES[first], leaf) if first else leaf
