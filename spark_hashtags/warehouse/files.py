"""Small files beside the tables, through Hadoop, so that they work wherever Delta does."""

from typing import Any, cast

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError


class Folder:
    """A local folder or a URI of any file system that Spark can reach."""

    def __init__(self, spark: SparkSession, location: str) -> None:
        self._jvm = cast(Any, spark._jvm)
        try:
            path = self._jvm.org.apache.hadoop.fs.Path(location)
            self._system = path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        except (Py4JJavaError, PySparkException) as error:
            raise UserError(
                f"Cannot open {location}: {java_cause(error)}. Give a folder, or a URI whose Hadoop connector is "
                "installed (for s3a://, add org.apache.hadoop:hadoop-aws to spark-submit's --packages)."
            ) from error
        if self._system.getUri().getScheme() == "file":
            self._system = self._system.getRawFileSystem()  # no checksum files, which break when a file is edited
        self.uri: str = self._system.makeQualified(path).toString()

    def _path(self, name: str) -> Any:
        return self._jvm.org.apache.hadoop.fs.Path(f"{self.uri}/{name}")

    def exists(self, name: str) -> bool:
        return self._system.exists(self._path(name))

    def names(self, name: str = "") -> list[str]:
        """The entries of a subfolder; none if it is missing."""
        if not self.exists(name):
            return []
        return [status.getPath().getName() for status in self._system.listStatus(self._path(name))]

    def modified(self, name: str) -> float:
        """Seconds since the epoch, by the file system's clock."""
        return self._system.getFileStatus(self._path(name)).getModificationTime() / 1000

    def read(self, name: str) -> str:
        stream = self._system.open(self._path(name))
        try:
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream)).decode()
        finally:
            stream.close()

    def write(self, name: str, text: str) -> None:
        try:
            stream = self._system.create(self._path(name), True)
            try:
                stream.write(bytearray(text.encode()))
            finally:
                stream.close()
        except Py4JJavaError as error:
            raise UserError(
                f"Cannot write in {self.uri}: {java_cause(error)}. Give --warehouse a folder that you may write to."
            ) from error

    def delete(self, name: str) -> None:
        self._system.delete(self._path(name), True)


def java_cause(error: Exception) -> str:
    return str(getattr(error, "java_exception", error)).partition("\n")[0]
