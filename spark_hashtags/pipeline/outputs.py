"""A file that a job writes for the user, at a path or a URI."""

import io
import shutil
from collections.abc import Callable
from tempfile import TemporaryFile
from typing import IO

from pyarrow import fs

from spark_hashtags.errors import UserError
from spark_hashtags.runtime.permissions import current_umask, restrict
from spark_hashtags.runtime.stores import failure, file_type, local_path, open_file, without_credentials

_HEAD_BYTES = 4_096


class OutputFile:
    """It needs no engine, so a job can make one first and fail at once."""

    def __init__(self, location: str, kind: str, is_ours: Callable[[bytes], bool]) -> None:
        """`is_ours` tells from the start of an existing file whether it is a `kind`, and so may be replaced."""
        self._location, self.name = location, without_credentials(location)
        try:
            if local := local_path(location):
                TemporaryFile(dir=next(folder for folder in local.parents if folder.exists())).close()
            if file_type(location) == fs.FileType.Directory:
                raise UserError(f"{self.name} is a folder. Give --out the name of a file in it.")
            if (head := self.read(_HEAD_BYTES)) and not is_ours(head):
                raise UserError(f"{self.name} exists and is not {kind}. Remove it, or choose another --out.")
        except OSError as error:
            raise self._unwritable(error) from None

    def read(self, size: int | None = None) -> bytes:
        """Nothing, if there is no file yet."""
        if file_type(self._location) != fs.FileType.File:
            return b""
        with open_file(self._location) as file:
            return file.read(size) if size else file.read()

    def write(self, content: bytes | IO[bytes]) -> None:
        try:
            if (local := local_path(self._location)) and local.is_file():  # it keeps its mode when it is written again
                restrict(local.resolve(), current_umask() & 0o077)
            with open_file(self._location, "wb") as file:
                shutil.copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, file)
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> UserError:
        return UserError(f"Cannot write {self.name}: {failure(self._location, error)}. Choose another --out.")
