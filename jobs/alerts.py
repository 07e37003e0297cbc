"""Warn of hashtags that are taking off: spark-submit jobs/alerts.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("alerts")
