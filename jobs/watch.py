"""Keep posts, alerts and forecasts current: spark-submit jobs/watch.py --input URI --warehouse URI"""

from spark_hashtags.cli.main import main

main("watch")
