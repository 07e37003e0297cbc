"""Make a warehouse of the posts that meet a condition: spark-submit jobs/subset.py --where SQL --into URI"""

from spark_hashtags.cli.main import main

main("subset")
