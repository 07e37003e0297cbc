"""Answers that an analyst can see: trends, spread, the influence test and the report."""
