"""Test the models against later posts: spark-submit jobs/evaluate.py --warehouse URI --until TIME --study NAME"""

from spark_hashtags.cli.main import main

main("evaluate")
