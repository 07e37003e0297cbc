"""Backtests, and the experiments of both papers."""
