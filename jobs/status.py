"""Prune old results, and compact the tables: spark-submit jobs/status.py --keep 8 --warehouse URI"""

from spark_hashtags.commands.cli import main

main("status")
