"""spark-submit jobs/train_hcwmf.py --help"""

from spark_hashtags.cli.main import main

if __name__ == "__main__":
    main("train_hcwmf")
