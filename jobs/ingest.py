"""Read an archive of posts into the warehouse: spark-submit jobs/ingest.py --input PATH --warehouse URI"""

from spark_hashtags.cli.main import main

main("ingest")
