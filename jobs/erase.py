"""Erase people from every table, for good: spark-submit jobs/erase.py --user ID --warehouse URI"""

from spark_hashtags.cli.main import main

main("erase")
