"""Go from an archive to the report: spark-submit jobs/pipeline.py --input PATH --warehouse URI"""

from spark_hashtags.cli.main import main

main("pipeline")
