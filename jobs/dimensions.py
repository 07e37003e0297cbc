"""Profile users and hashtags week by week: spark-submit jobs/dimensions.py --warehouse URI"""

from spark_hashtags.cli.main import main

main("dimensions")
