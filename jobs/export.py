"""Write a network or a query's rows to a file: spark-submit jobs/export.py hashtags --out FILE"""

from spark_hashtags.cli.main import main

main("export")
