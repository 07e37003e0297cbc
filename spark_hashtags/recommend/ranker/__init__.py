"""The learned ranker: candidate generation, features, and gradient-boosted trees.

Training examples are made as of earlier times, each `days_back` days before the cutoff. Every user's neighbours are
found among a bounded set of the most active, the "reference users". Only `blocks`, `training` and `results` touch
Spark.
"""
