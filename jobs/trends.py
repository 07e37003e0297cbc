"""Find what is trending and how it spread: spark-submit jobs/trends.py --warehouse URI"""

from spark_hashtags.commands.cli import main

main("trends")
