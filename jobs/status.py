"""Prune old results, and compact the tables: spark-submit jobs/status.py --keep 8 --warehouse URI"""

from spark_hashtags.cli.main import main

main("status")
