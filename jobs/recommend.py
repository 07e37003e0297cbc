"""Recommend hashtags to each user: spark-submit jobs/recommend.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("recommend")
