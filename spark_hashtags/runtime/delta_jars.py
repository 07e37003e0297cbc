"""Put Delta's JVM connector on the class path of a JVM that is already running.

Under `spark-submit` the JVM starts before Python does, so `spark.jars.packages` comes too late. Adding to the
driver's class loader and calling Spark's Maven resolver are both Spark internals, and both live here only.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

from spark_hashtags.common.cache import user_cache
from spark_hashtags.errors import UserError
from spark_hashtags.runtime.versions import delta_coordinate, require_matching_jar

EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
JARS_VARIABLE = "SPARK_HASHTAGS_JARS"
_OWN_GROUPS = ("io.delta_", "io.unitycatalog_")  # Spark already ships the rest of Delta's dependencies


def cache_folder(coordinate: str) -> Path:
    """Where the jars are kept after their first download."""
    return user_cache() / coordinate.replace(":", "_")


def running_spark(jvm: Any) -> str:
    return str(_scala_object(jvm.org.apache.spark, "package").SPARK_VERSION())


def delta_jar(jvm: Any) -> str | None:
    """The jar that the driver loads Delta from, if any."""
    found = jvm.Thread.currentThread().getContextClassLoader().getResource(EXTENSION.replace(".", "/") + ".class")
    return None if found is None else unquote(found.getPath().partition("!")[0].removeprefix("file:"))


def delta_version(jvm: Any) -> str | None:
    """None on a platform whose own Delta does not say."""
    try:
        return str(_scala_object(jvm.io.delta, "package").VERSION())
    except (Py4JError, TypeError):
        return None


def load_delta(jvm: Any, say: Callable[[str], None]) -> list[str]:
    """Make Delta loadable on the driver, and return the URIs of any jars that executors must be sent."""
    version = running_spark(jvm)
    jars = [] if delta_jar(jvm) else _add_jars(jvm, delta_coordinate(version), say)
    require_matching_jar(delta_jar(jvm) or "", version)
    return jars


def _add_jars(jvm: Any, coordinate: str, say: Callable[[str], None]) -> list[str]:
    folder = Path(os.environ.get(JARS_VARIABLE) or cache_folder(coordinate)).expanduser().resolve()
    try:
        if not os.environ.get(JARS_VARIABLE) and not folder.is_dir():
            say(f"Fetching {coordinate} from Maven, once")
            _download(jvm, coordinate, folder)
        jars = [jar.as_uri() for jar in sorted(folder.glob("*.jar"))]
        for jar in jars:
            jvm.Thread.currentThread().getContextClassLoader().addURL(jvm.java.net.URL(jar))
    except (Py4JError, OSError, PySparkException) as error:
        cause = str(getattr(error, "java_exception", error)).partition("\n")[0]
        raise UserError(f"Could not fetch Delta Lake's jars ({cause}). Try once more. {_remedy(coordinate)}") from error
    if not delta_jar(jvm):
        raise UserError(f"{folder} does not hold Delta Lake's jars. {_remedy(coordinate)}")
    return jars


def _scala_object(package: Any, name: str) -> Any:
    return getattr(getattr(package, f"{name}$"), "MODULE$")


def _download(jvm: Any, coordinate: str, folder: Path) -> None:
    submit, io = _scala_object(jvm.org.apache.spark.deploy, "SparkSubmit"), jvm.java.io
    report_to, original = getattr(submit, "printStream_$eq"), submit.printStream()
    report_to(io.PrintStream(io.OutputStream.nullOutputStream()))  # Ivy reports a hundred lines
    try:
        found = jvm.org.apache.spark.util.DependencyUtils.resolveMavenDependencies(
            jvm.java.net.URI(f"ivy://{coordinate}")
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


def _remedy(coordinate: str) -> str:
    return (
        f"Or run `spark-submit --packages {coordinate} ...`. Without a network, run `spark-hashtags doctor` "
        f"on a machine that has one, copy the folder of jars that it names, and set {JARS_VARIABLE} to the copy."
    )
