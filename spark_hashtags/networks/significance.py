"""The two tests of chance for a pair of accounts, and their false discovery rates.

A p-value is held as its *level*, floor(-LEVELS_A_DECADE * log10 p), so that a count for each level can stand for all
pairs on the driver.
"""

import numpy as np
from scipy.special import betainc

LEVELS_A_DECADE, LEVELS = 50, 1_501


def _level(p_values: np.ndarray) -> np.ndarray:
    return np.floor(-LEVELS_A_DECADE * np.log10(p_values.clip(1e-30, 1)) + 1e-6).astype(np.int32)


def timing_level(events: np.ndarray, occasions: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """Were they close on more of their near occasions than others would be? A binomial tail; `events` is at least 1."""
    return _level(betainc(events, occasions - events + 1, by_chance / occasions))


def activity_level(events: np.ndarray, expected: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """Did they meet more often than partners drawn by activity would? A binomial tail on the fewer `actions`."""
    trials = np.maximum(actions, events)
    return _level(betainc(events, trials - events + 1, np.minimum(expected / trials, 1)))


def count_levels(levels: np.ndarray) -> np.ndarray:
    return np.bincount(levels, minlength=LEVELS)


def at_or_above(counts: np.ndarray) -> np.ndarray:
    return np.cumsum(counts[::-1])[::-1]


def q_values(counts: np.ndarray, tests: np.ndarray | float) -> np.ndarray:
    """Benjamini and Hochberg's q-value of each level, from the pairs at each. Shape (LEVELS,).

    `tests` may differ by level: only a pair that could reach a level can be a false discovery there (Tarone).
    A group's pairs grow as the square of its accounts, and would excuse as many false ones. So past 100, discoveries
    count as their square root does.
    """
    found = np.maximum(at_or_above(counts), 1)
    rates = 10.0 ** (-np.arange(LEVELS) / LEVELS_A_DECADE) * tests / np.minimum(found, 10 * np.sqrt(found))
    return np.minimum.accumulate(np.where(counts > 0, rates, 1)).clip(max=1)
