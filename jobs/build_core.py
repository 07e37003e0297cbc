"""Keep the k-core of users and hashtags: spark-submit jobs/build_core.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("build_core")
