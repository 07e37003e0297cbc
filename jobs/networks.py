"""Find topics, communities and coordination: spark-submit jobs/networks.py --warehouse URI"""

from spark_hashtags.commands.cli import main

main("networks")
