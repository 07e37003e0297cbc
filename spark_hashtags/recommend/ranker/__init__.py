"""The learned ranker. Only `blocks`, `training` and `results` touch Spark."""
