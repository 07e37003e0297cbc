"""Find what is trending and how it spread: spark-submit jobs/trends.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("trends")
