"""Suggest hashtags for the posts that have none: spark-submit jobs/suggest.py --untagged --warehouse URI"""

from spark_hashtags.cli.main import main

main("suggest")
