"""The newest figures of each study that has run."""

from pyspark.sql import Window
from pyspark.sql import functions as F

from spark_hashtags.evaluate.tables import METRICS
from spark_hashtags.report.stored import Record, Stored, first_few, grouped, records

_MOST_FIGURES = 4_000  # of one study; those over all hashtags come first


def section(stored: Stored) -> dict[str, list[Record]]:
    rows = stored.so_far(METRICS).withColumn("newest", F.max("as_of").over(Window.partitionBy("study")))
    rows = rows.where("as_of = newest").drop("newest", "run_id")
    order = ("hashtag", "metric", "scope", "model", F.to_json("setting"))
    return grouped(records(first_few(rows, _MOST_FIGURES, "study", *order)), "study")
