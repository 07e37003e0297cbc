"""The libraries that few need, and that only an extra installs."""

import importlib
import os
import sys
from importlib.util import find_spec
from types import ModuleType

from spark_hashtags.errors import UserError

if sys.platform != "linux":
    # There the wheels of Faiss and LightGBM each load an OpenMP runtime, and the second would abort the process. Two
    # can stand side by side if at most one starts threads, and LightGBM is always given one thread.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def _imported(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise UserError(
            f"{purpose} needs the extra `{extra}`. In the project's folder, run `pip install '.[{extra}]'`; on a "
            "cluster the executors need it too."
        ) from None


def has_faiss() -> bool:
    return find_spec("faiss") is not None


def faiss(purpose: str) -> ModuleType:
    return _imported("faiss", "faiss", purpose)


def hdfs() -> ModuleType:
    return _imported("hdfs_native.fsspec", "hdfs", "Reading files on HDFS")
