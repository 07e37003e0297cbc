"""Put Delta's JVM connector on the class path of a JVM that is already running.

Under `spark-submit` the JVM starts before Python does, so `spark.jars.packages` comes too late. Adding to the
driver's class loader and calling Spark's Maven resolver are both Spark internals, and both live here only.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyspark
from py4j.protocol import Py4JError

from spark_hashtags.errors import UserError

EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
JARS_VARIABLE = "SPARK_HASHTAGS_JARS"
_OWN_GROUPS = ("io.delta_", "io.unitycatalog_")  # Spark already ships the rest of Delta's dependencies


def coordinate() -> str:
    """Maven's name for the connector that matches the installed PySpark and delta-spark."""
    delta = version("delta-spark")
    spark_line = "" if delta.startswith("4.0.") else "_" + ".".join(pyspark.__version__.split(".")[:2])
    return f"io.delta:delta-spark{spark_line}_2.13:{delta}"


def cache_folder() -> Path:
    """Where the jars are kept after their first download."""
    root = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(root, "spark-hashtags", coordinate().replace(":", "_"))


def load_delta(jvm: Any, say: Callable[[str], None]) -> list[str]:
    """Make Delta loadable on the driver, and return the URIs of any jars that executors must be sent."""
    loader = jvm.Thread.currentThread().getContextClassLoader()
    if _has_delta(loader):
        return []
    folder = Path(os.environ.get(JARS_VARIABLE) or cache_folder()).expanduser().resolve()
    try:
        if not os.environ.get(JARS_VARIABLE) and not folder.is_dir():
            say(f"Fetching {coordinate()} from Maven, once")
            _download(jvm, folder)
        jars = [jar.as_uri() for jar in sorted(folder.glob("*.jar"))]
        for jar in jars:
            loader.addURL(jvm.java.net.URL(jar))
    except (Py4JError, OSError, pyspark.errors.PySparkException) as error:
        cause = str(getattr(error, "java_exception", error)).partition("\n")[0]
        raise UserError(f"Could not fetch Delta Lake's jars ({cause}). Try once more. {_remedy()}") from error
    if not _has_delta(loader):
        raise UserError(f"{folder} does not hold Delta Lake's jars. {_remedy()}")
    return jars


def _has_delta(loader: Any) -> bool:
    return loader.getResource(EXTENSION.replace(".", "/") + ".class") is not None


def _download(jvm: Any, folder: Path) -> None:
    submit, io = getattr(jvm.org.apache.spark.deploy, "SparkSubmit$"), jvm.java.io
    submit = getattr(submit, "MODULE$")
    report_to, original = getattr(submit, "printStream_$eq"), submit.printStream()
    report_to(io.PrintStream(io.OutputStream.nullOutputStream()))  # Ivy reports a hundred lines
    try:
        found = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(
            jvm.java.net.URI(f"ivy://{coordinate()}")
        )
    finally:
        report_to(original)
    # Fill a draft and rename it, so that an interrupted download is never mistaken for a whole one.
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "jars")
        draft.mkdir()
        for jar in map(Path, found.mkString("\n").splitlines()):
            if jar.name.startswith(_OWN_GROUPS):
                shutil.copy(jar, draft)
        if not folder.is_dir():
            draft.rename(folder)


def _remedy() -> str:
    return (
        f"Or run `spark-submit --packages {coordinate()} ...`. Without a network, run `spark-hashtags doctor` "
        f"on a machine that has one, copy the folder of jars that it names, and set {JARS_VARIABLE} to the copy."
    )
