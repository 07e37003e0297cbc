"""Recommend hashtags to each user: spark-submit jobs/recommend.py --warehouse URI"""

from spark_hashtags.commands.cli import main

main("recommend")
