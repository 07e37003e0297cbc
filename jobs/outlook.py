"""Forecast which hashtags will be big next week: spark-submit jobs/outlook.py --warehouse URI"""

from spark_hashtags.commands.cli import main

main("outlook")
