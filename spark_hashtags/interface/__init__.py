"""The Python interface to jobs, warehouses and saved models. Spark is imported only when a function is called."""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from spark_hashtags.interface.warehouse import OpenWarehouse


def open(warehouse: str | os.PathLike[str] = "warehouse") -> "OpenWarehouse":
    """A warehouse, to read its tables without an engine and to run jobs on it. It need not exist yet.

    >>> import spark_hashtags as sh
    >>> warehouse = sh.open("w")
    >>> warehouse.run("ingest", input=sh.synthetic_posts(posts=100)).posts
    100
    >>> warehouse.table("posts", columns=["user_id", "hashtags"]).shape
    (100, 2)
    """
    from spark_hashtags.interface.warehouse import OpenWarehouse

    return OpenWarehouse(os.fspath(warehouse))


def load(path: str | os.PathLike[str]) -> Any:
    """A model from the folder that its `save` wrote. It runs no code from there, and starts no engine.

    >>> import spark_hashtags as sh
    >>> sh.Recommender("bll").fit(sh.Dataset(sh.synthetic_posts())).save("model")
    >>> sh.load("model")
    Recommender(model='bll')
    """
    from spark_hashtags.data.model import Estimator, load_into

    package = sys.modules["spark_hashtags"]  # it lists the models, and imports this module

    def kind_named(name: str) -> type[Estimator]:
        kind = getattr(package, name) if name in package.__all__ else None
        if not (isinstance(kind, type) and issubclass(kind, Estimator)):
            raise KeyError(name)
        return kind

    return load_into(kind_named, path)


def run(job: str, argument: str | None = None, /, **flags: object) -> Any:
    """Run a command as the command line would, printing as it goes, and return its result.

    Each keyword is a flag. A list gives several values, a bool sets a switch, and None leaves the flag out. `input`,
    `users` and `follows` also take frames. The job uses the active Spark session, or starts one that stays: classic
    Spark where there is Java, and else the embedded engine. `engine=` chooses as --engine does. A mistake raises
    UserError. `open(warehouse).run` is the same without the printing.

    >>> import spark_hashtags as sh
    >>> result = sh.run("ingest", input=sh.synthetic_posts(posts=100), warehouse="w", engine="embedded")
    Read ...
    >>> result.posts
    100
    """
    from spark_hashtags.interface.jobs import run_job
    from spark_hashtags.runtime.console import Console
    from spark_hashtags.runtime.java import has_java

    return run_job(job, argument, flags, Console(), "spark" if has_java() else "auto", show=True)


def sql(query: str, /, warehouse: str | os.PathLike[str] = "warehouse", **parameters: object) -> "DataFrame":
    """Query the tables by their bare names, as in `sql("SELECT * FROM spread WHERE hashtag = :tag", "w", tag="x")`.

    Each keyword fills a `:name` in the query as a value, never as SQL. The tables named become temporary views.
    The query uses the active Spark session, or classic Spark where there is Java, and else the embedded engine.
    `engine=` chooses as --engine does, unless the query has a parameter `:engine`, which it then fills.

    >>> import spark_hashtags as sh
    >>> _ = sh.open("w").run("ingest", input=sh.synthetic_posts(posts=100))
    >>> sh.sql("SELECT count(*) AS n FROM posts WHERE user_id != :who", "w", who="ann", engine="embedded").first()
    Row(n=100)
    """
    from spark_hashtags.runtime.versions import require_supported_spark

    require_supported_spark()  # before the imports that an older PySpark would fail
    from spark_hashtags.query.answer import data_frame
    from spark_hashtags.query.statement import has_parameter
    from spark_hashtags.runtime.java import has_java

    engine = None if has_parameter(query, "engine") else parameters.pop("engine", None)
    return data_frame(query, os.fspath(warehouse), str(engine or ("spark" if has_java() else "auto")), parameters)
