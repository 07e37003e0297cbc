"""The lines of Spark that jobs run on, and the Delta of each. It imports nothing that an older PySpark lacks."""

import re

import pyspark

from spark_hashtags.errors import UserError

DELTA_JARS = {
    "4.0": "io.delta:delta-spark_2.13:4.0.1",
    "4.1": "io.delta:delta-spark_4.1_2.13:4.4.1",
    "4.2": "io.delta:delta-spark_4.2_2.13:4.4.1",
}
_SUPPORTED = f"Spark {min(DELTA_JARS)} to {max(DELTA_JARS)}"
_JAR_NAME = re.compile(r"delta-(?:spark|core)_(?:(?P<line>\d\.\d+)_)?2\.1\d-(?P<delta>\d+\.\d+)")


def line_of(version: str) -> str:
    """4.1 of 4.1.2-amzn-0."""
    return ".".join(version.split(".")[:2])


def require_supported_spark(version: str | None = None) -> None:
    """By default the version is PySpark's, which under `spark-submit` is the cluster's."""
    version = version or pyspark.__version__
    if int(version.partition(".")[0]) < 4:
        raise UserError(
            f"This is Spark {version}, and spark-hashtags needs {_SUPPORTED}. Spark 3.5 lacks the Arrow and MERGE "
            "methods that every job uses. Choose a release of your platform that has Spark 4."
        )


def delta_coordinate(version: str) -> str:
    """Maven's name for the Delta connector that suits a version of Spark."""
    if (line := line_of(version)) not in DELTA_JARS:
        raise UserError(
            f"spark-hashtags knows the Delta jars of {_SUPPORTED}, and this is Spark {version}. "
            "Give spark-submit the Delta that suits it with --packages."
        )
    return DELTA_JARS[line]


def require_matching_jar(jar: str, version: str) -> None:
    """Refuse a Delta jar whose name shows that it was built for another Spark. A platform's own has another name."""
    if not (found := _JAR_NAME.search(jar.rpartition("/")[2])):
        return
    built_for = found["line"] or ("3" if found["delta"] < "4" else "4.0" if found["delta"] == "4.0" else None)
    if built_for not in (None, line_of(version)):
        raise UserError(
            f"{jar} is Delta for Spark {built_for}, but this is Spark {version}. "
            f"Replace it with {delta_coordinate(version)}, or leave it out so that the job fetches that."
        )
