"""Files by path or URI, as Python reaches them without an engine: the archive, settings, word lists and outputs."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Literal, cast
from urllib.parse import urlsplit

import pyarrow as pa
from pyarrow import fs

from spark_hashtags.runtime import extras

_SCHEME = re.compile(r"[a-z][a-z0-9]+:/")
_HADOOP_SCHEMES = ("hdfs", "viewfs")
# Both PyArrow and Hadoop's S3 connector read these, so they are the one set of settings for S3.
S3_VARIABLES = (
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED"),
)
_SETTINGS = {
    "s3": "the AWS_ variables or the machine's role, and not from Spark's fs.s3a properties",
    "gs": "Google's default credentials, and not from Spark's fs.gs properties",
    "abfs": "Azure's default credentials, and not from Spark's fs.azure properties",
    "hdfs": "the folder that HADOOP_CONF_DIR names",
}


def local_path(location: str) -> Path | None:
    """The absolute path that a name or a file URI means. None for any other URI."""
    if location.startswith("file:"):
        location = re.sub(r"^file:(//(localhost)?)?", "", location)
        location = re.sub(r"^/(?=[A-Za-z]:/)", "", location) if os.name == "nt" else location  # file:///C:/tweets
    elif _SCHEME.match(location):
        return None
    return Path(os.path.abspath(Path(location).expanduser()))  # noqa: PTH100 (links stay as the user named them)


def without_credentials(location: str) -> str:
    return re.sub(r"(?<=://)[^/:]*:[^/]*@", "", location)


def split_uri(uri: str) -> tuple[str, str]:
    """The URI of the bucket or server, with its options, and the rest of the path."""
    address, mark, options = uri.partition("?")
    scheme, _, rest = address.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}{mark}{options}", key


@lru_cache(maxsize=16)
def file_system(store: str) -> tuple[fs.FileSystem, str]:
    """A bucket's or server's file system, and its root there."""
    if urlsplit(store).scheme in _HADOOP_SCHEMES:
        return _hdfs(store), ""
    try:
        system, root = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", store))
    except (pa.ArrowException, ValueError, ImportError) as error:
        raise OSError(str(error)) from None
    return system, root.rstrip("/")


def locate(uri: str) -> tuple[fs.FileSystem, str]:
    store, key = split_uri(uri)
    system, root = file_system(store)
    return system, f"{root}/{key}".rstrip("/")


def file_type(location: str) -> fs.FileType:
    system, path = (fs.LocalFileSystem(), str(local)) if (local := local_path(location)) else locate(location)
    return system.get_file_info(path).type


def open_file(location: str, mode: Literal["rb", "wb"] = "rb") -> IO[bytes]:
    """Writing makes any folders that are missing. A failure of the storage is an OSError."""
    if local := local_path(location):
        if mode == "wb":
            local.parent.mkdir(parents=True, exist_ok=True)
        return local.open(mode)
    system, path = locate(location)
    stream = system.open_input_stream if mode == "rb" else system.open_output_stream
    return cast("IO[bytes]", stream(path, compression=None))


def failure(location: str, error: Exception) -> str:
    """Why a file could not be reached, and for a URI where Python takes its settings from."""
    cause = (getattr(error, "strerror", None) or str(error)).partition("\n")[0].rstrip(". ")
    settings = next((words for scheme, words in _SETTINGS.items() if location.startswith(scheme)), None)
    return (
        f"{cause}. Python reads it, with settings from {settings}" if settings and not local_path(location) else cause
    )


def _hdfs(store: str) -> fs.FileSystem:
    """PyArrow's own HDFS needs libhdfs and a JVM in every Python process. This client needs only Hadoop's settings."""
    file_system: Any = extras.hdfs().HdfsFileSystem

    def timed(entry: Any) -> Any:
        return entry | {"mtime": entry["modification_time"] / 1000} if isinstance(entry, dict) else entry

    parts = urlsplit(store)

    class WithTimes(file_system):
        protocol, cachable = parts.scheme, False

        def info(self, path: str, **options: Any) -> Any:
            return timed(super().info(path, **options))

        def ls(self, path: str, detail: Any = True, **options: Any) -> Any:
            return list(map(timed, super().ls(path, detail, **options)))

    try:
        # Not `hostname`, which would lower the case of a name service.
        return fs.PyFileSystem(fs.FSSpecHandler(WithTimes(parts.netloc.partition(":")[0] or None, parts.port)))
    except (RuntimeError, ValueError) as error:
        raise OSError(str(error)) from None
