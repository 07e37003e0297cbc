"""Small files beside the tables: through Python on a file path, and elsewhere through Hadoop or PyArrow."""

import re
import shutil
import stat
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from py4j.protocol import Py4JError
from pyarrow import fs
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.embedded import is_embedded, plain_alias
from spark_hashtags.runtime.engines import is_classic
from spark_hashtags.runtime.stores import failure, local_path, locate

_CONNECTORS = {"s3": "hadoop-aws", "abfs": "hadoop-azure", "wasb": "hadoop-azure", "oss": "hadoop-aliyun"}


class Folder(ABC):
    """A folder on any storage. Names are relative to it. A failure of the storage is an OSError."""

    uri: str
    local: Path | None = None  # set if it is a file path

    def address(self, name: str) -> str:
        """What the engine calls an entry."""
        return f"{self.uri}/{name}"

    def pattern(self, name: str) -> str:
        """The address for Spark's file readers, which take brackets and stars for wildcards."""
        return re.sub(r"([\[\]{}*?\\])", r"\\\1", self.address(name))

    def write(self, name: str, text: str) -> None:
        try:
            self._write(name, text.encode())
        except OSError as error:
            raise UserError(
                f"Cannot write in {self.uri}: {error.strerror or error}. Give --warehouse a folder that you may write "
                "to, on a disk that has room."
            ) from error

    def files(self, name: str, skip: str = "") -> dict[str, float]:
        """Every file below a subfolder, with its modification time. Links and folders named `skip` are not entered."""
        found = {}
        for entry, modified in self._entries(name).items():
            if modified is not None:
                found[f"{name}/{entry}"] = modified
            elif entry != skip:
                found |= self.files(f"{name}/{entry}", skip)
        return found

    def names(self, name: str = "") -> list[str]:
        """The entries of a subfolder; none if it is missing."""
        return list(self._entries(name))

    @abstractmethod
    def exists(self, name: str) -> bool: ...

    @abstractmethod
    def _entries(self, name: str) -> dict[str, float | None]:
        """The entries of a subfolder, each with its modification time, or None if it is a folder."""

    @abstractmethod
    def modified(self, name: str) -> float:
        """Seconds since the epoch, to the millisecond, by the storage's clock."""

    @abstractmethod
    def read(self, name: str) -> str: ...

    @abstractmethod
    def delete(self, name: str) -> None:
        """Delete a file or a whole folder, if it is there."""

    @abstractmethod
    def _write(self, name: str, content: bytes) -> None: ...


class LocalFolder(Folder):
    local: Path

    def __init__(self, path: Path, *, for_sail: bool = False) -> None:
        self.local, self.uri, self._for_sail = path, f"file:/{path.as_posix().removeprefix('/')}", for_sail

    def address(self, name: str) -> str:
        return f"{plain_alias(self.local)}/{name}" if self._for_sail else super().address(name)

    def exists(self, name: str) -> bool:
        return (self.local / name).exists()

    def names(self, name: str = "") -> list[str]:
        folder = self.local / name
        return [entry.name for entry in folder.iterdir()] if folder.is_dir() else []

    def _entries(self, name: str) -> dict[str, float | None]:
        entries = ((entry, (self.local / name / entry).lstat()) for entry in self.names(name))
        return {entry: None if stat.S_ISDIR(status.st_mode) else status.st_mtime for entry, status in entries}

    def modified(self, name: str) -> float:
        return (self.local / name).stat().st_mtime_ns // 10**6 / 1000

    def read(self, name: str) -> str:
        return (self.local / name).read_text(encoding="utf-8")

    def delete(self, name: str) -> None:
        path = self.local / name
        if path.is_dir():
            shutil.rmtree(path)
        elif path.exists():
            path.unlink(missing_ok=True)

    def _write(self, name: str, content: bytes) -> None:
        path = self.local / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{uuid.uuid4().hex}.draft")  # so that a kill or a full disk leaves the old content
        try:
            draft.write_bytes(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


class HadoopFolder(Folder):
    def __init__(self, spark: SparkSession, location: str) -> None:
        self._jvm = cast(Any, spark._jvm)
        try:
            path = self._jvm.org.apache.hadoop.fs.Path(location)
            self._system = path.getFileSystem(spark._jsparkSession.sessionState().newHadoopConf())
        except (Py4JError, PySparkException) as error:
            raise UserError(f"Cannot open {location}: {_java_cause(error)}. {self._remedy(location)}") from error
        self.uri = self._system.makeQualified(path).toString()
        try:
            self.exists("")
        except OSError as error:
            raise UserError(
                f"Spark cannot reach the warehouse {self.uri}: {str(error).rstrip('.')}. It takes its settings from "
                "Hadoop's configuration, from spark.hadoop properties, and for S3 from the AWS_ variables."
            ) from error

    def _remedy(self, location: str) -> str:
        if location.startswith("s3:"):
            return "Write s3a:// in place of s3://."
        if connector := next((jar for scheme, jar in _CONNECTORS.items() if location.startswith(scheme)), None):
            hadoop = self._jvm.org.apache.hadoop.util.VersionInfo.getVersion()
            return f"It needs Hadoop's connector: give spark-submit --packages org.apache.hadoop:{connector}:{hadoop}."
        return "Give a folder, or a URI whose Hadoop connector is on Spark's class path."

    @contextmanager
    def _at(self, name: str) -> Iterator[Any]:
        try:
            yield self._jvm.org.apache.hadoop.fs.Path(self.address(name))
        except Py4JError as error:
            raise OSError(_java_cause(error)) from error

    def exists(self, name: str) -> bool:
        with self._at(name) as path:
            return self._system.exists(path)

    def names(self, name: str = "") -> list[str]:
        with self._at(name) as path:
            return [status.getPath().getName() for status in self._system.listStatus(path)] if self.exists(name) else []

    def _entries(self, name: str) -> dict[str, float | None]:
        with self._at(name) as path:
            statuses = self._system.listStatus(path) if self.exists(name) else []
            return {
                s.getPath().getName(): None if s.isDirectory() else s.getModificationTime() / 1000 for s in statuses
            }

    def modified(self, name: str) -> float:
        with self._at(name) as path:
            return self._system.getFileStatus(path).getModificationTime() / 1000

    def read(self, name: str) -> str:
        with self._at(name) as path:
            stream = self._system.open(path)
            try:
                return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream)).decode()
            finally:
                stream.close()

    def delete(self, name: str) -> None:
        with self._at(name) as path:
            self._system.delete(path, True)

    def _write(self, name: str, content: bytes) -> None:
        with self._at(name) as path:
            stream = self._system.create(path, True)
            try:
                stream.write(bytearray(content))
            finally:
                stream.close()


class ArrowFolder(Folder):
    """For a Spark Connect client, which has no Hadoop of its own."""

    def __init__(self, location: str) -> None:
        self.uri = location.partition("?")[0].rstrip("/")
        try:
            self._system, self._root = locate(location)
            self._system.get_file_info(self._root)
        except OSError as error:
            raise UserError(f"This client cannot reach the warehouse {self.uri}: {failure(location, error)}.") from None

    def _info(self, name: str) -> fs.FileInfo:
        return self._system.get_file_info(f"{self._root}/{name}".rstrip("/"))

    def exists(self, name: str) -> bool:
        return self._info(name).type != fs.FileType.NotFound

    def _entries(self, name: str) -> dict[str, float | None]:
        selector = fs.FileSelector(f"{self._root}/{name}".rstrip("/"), allow_not_found=True)
        entries = self._system.get_file_info(selector)
        return {entry.base_name: (entry.mtime_ns or 0) / 1e9 if entry.is_file else None for entry in entries}

    def modified(self, name: str) -> float:
        if (moment := self._info(name).mtime_ns) is None:
            raise FileNotFoundError(self.address(name))
        return moment // 10**6 / 1000

    def read(self, name: str) -> str:
        with self._system.open_input_stream(f"{self._root}/{name}", compression=None) as stream:
            return stream.read().decode()

    def delete(self, name: str) -> None:
        entry = self._info(name)
        if entry.type != fs.FileType.NotFound:
            (self._system.delete_file if entry.is_file else self._system.delete_dir)(entry.path)

    def _write(self, name: str, content: bytes) -> None:
        with self._system.open_output_stream(f"{self._root}/{name}", compression=None) as stream:
            stream.write(content)


def open_folder(spark: SparkSession, location: str) -> Folder:
    """On classic Spark a bare path lies in Hadoop's default file system, which need not be the local one."""
    if is_classic(spark):
        folder = HadoopFolder(spark, str(Path(location).expanduser()) if location.startswith("~") else location)
        if not folder.uri.startswith("file:"):
            return folder
        location = folder.uri
    if path := local_path(location):
        return LocalFolder(path, for_sail=is_embedded(spark))
    if is_embedded(spark):
        raise UserError(f"Only Spark can keep a warehouse at {location}. Give --engine spark, or a local folder.")
    return ArrowFolder(location)


def readable(spark: SparkSession, location: str) -> str:
    """What the engine calls a table of the user's."""
    path = local_path(location)
    return plain_alias(path) if path and is_embedded(spark) else location


def _java_cause(error: Exception) -> str:
    return str(getattr(error, "java_exception", error)).partition("\n")[0]
