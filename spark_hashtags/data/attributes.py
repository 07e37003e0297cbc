"""The columns of the --users file, other than the id and the handle."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def attribute_names(users: DataFrame) -> list[str]:
    return sorted(row[0] for row in users.select(F.explode(F.map_keys("attributes"))).distinct().collect())
