"""The Python interface: run a job, and query its tables. Spark is imported only when one of them is called."""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def run(job: str, /, **flags: object) -> Any:
    """Run a command, as in `run("trends", warehouse="w", group_by="party")`.

    Each keyword is a flag. A list gives several values, a bool sets a switch, and None leaves the flag out.
    The job uses the active Spark session, or starts one that stays: classic Spark where there is Java, and else the
    embedded engine. `engine=` chooses as --engine does. A mistake raises UserError.
    """
    from spark_hashtags.cli.main import command_named, from_keywords, perform
    from spark_hashtags.runtime.console import Console
    from spark_hashtags.runtime.java import has_java

    options = from_keywords(name := command_named(job), flags)
    options.default_engine = "spark" if has_java() else "auto"
    return perform(name, options, Console())


def sql(query: str, /, warehouse: str | os.PathLike[str] = "warehouse", **parameters: object) -> "DataFrame":
    """Query the tables by their bare names, as in `sql("SELECT * FROM spread WHERE hashtag = :tag", "w", tag="x")`.

    Each keyword fills a `:name` in the query as a value, never as SQL. The tables named become temporary views.
    The query uses the active Spark session, or classic Spark where there is Java, and else the embedded engine.
    `engine=` chooses as --engine does, unless the query has a parameter `:engine`, which it then fills.
    """
    from spark_hashtags.runtime.versions import require_supported_spark

    require_supported_spark()  # before the imports that an older PySpark would fail
    from spark_hashtags.query.answer import data_frame
    from spark_hashtags.query.statement import has_parameter
    from spark_hashtags.runtime.java import has_java

    engine = None if has_parameter(query, "engine") else parameters.pop("engine", None)
    return data_frame(query, os.fspath(warehouse), str(engine or ("spark" if has_java() else "auto")), parameters)
