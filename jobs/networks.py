"""Find topics, communities and coordination: spark-submit jobs/networks.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("networks")
