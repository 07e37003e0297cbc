"""Test the models against later posts: spark-submit jobs/evaluate.py --warehouse URI --until TIME --study NAME"""

from spark_hashtags.commands.cli import main

main("evaluate")
