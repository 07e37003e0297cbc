"""The scheduler: it decides which stored results are current, and builds and stores the others.

`stage` says how a stage is declared, `runner` runs it, `freshness` compares its inputs, and `run` frames a job.
"""
