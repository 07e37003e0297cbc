"""Backtests, and the experiments of both papers. A study returns `Metric`s: measured numbers, not plots."""
