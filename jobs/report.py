"""Write the report: spark-submit jobs/report.py --warehouse URI --out FILE"""

from spark_hashtags.commands.cli import main

main("report")
