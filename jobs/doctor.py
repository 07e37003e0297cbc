"""spark-submit jobs/doctor.py --help"""

from spark_hashtags.cli.main import main

if __name__ == "__main__":
    main("doctor")
