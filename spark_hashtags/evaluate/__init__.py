"""Backtests, and the experiments of both papers. A study returns `Figure`s: measured numbers, not plots."""
