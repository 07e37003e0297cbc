"""Prune old results, and compact the tables: spark-submit jobs/maintain.py --keep 8 --warehouse URI"""

from spark_hashtags.cli.main import main

main("maintain")
