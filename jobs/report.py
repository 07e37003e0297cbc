"""Write the report: spark-submit jobs/report.py --warehouse URI --out FILE"""

from spark_hashtags.cli.main import main

main("report")
