"""Forecast which hashtags will be big next week: spark-submit jobs/outlook.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("outlook")
