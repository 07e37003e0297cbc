"""Read an archive of posts into the warehouse: spark-submit jobs/ingest.py --input PATH --warehouse URI"""

from spark_hashtags.commands.cli import main

main("ingest")
