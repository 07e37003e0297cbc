"""How the files to read are shared among tasks."""

import codecs
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from spark_hashtags.ingest.files import containers
from spark_hashtags.ingest.files.lines import is_utf8
from spark_hashtags.ingest.files.listing import SourceFile
from spark_hashtags.ingest.files.stream import BLOCK_BYTES
from spark_hashtags.ingest.load.plan import Wanted
from spark_hashtags.ingest.parse import contents, pandas_json
from spark_hashtags.ingest.parse.formats import personal_archive
from spark_hashtags.ingest.reader import Split, read_split
from spark_hashtags.ingest.reading import Report

_MIN_TASK_BYTES, _MAX_TASK_BYTES = 4 << 20, 512 << 20
_FILE_COST_BYTES = 16 << 10  # opening a file costs about as much as parsing this much
_PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tgz", ".parquet", ".xlsx")
_PACKING_RATIO = 8
_TABLES = (".csv", ".tsv", ".txt", ".parquet", ".xls")
_TABLE_POST_BYTES, _JSON_POST_BYTES = 600, 3_000


def split_files(wanted: Sequence[Wanted], slots: int) -> tuple[list[Split], list[list[int]]]:
    """The splits in file order, and for each task the numbers of its splits."""
    total = sum(_cost(one.file, one.file.size) for one in wanted)
    task_bytes = min(max(total // (2 * slots) + 1, _MIN_TASK_BYTES), _MAX_TASK_BYTES)
    whole = [Split(one.file, one.options, one.role) for one in wanted]
    large = [split for split in whole if split.file.size > task_bytes // 2]
    with ThreadPoolExecutor(8) as pool:
        divisible = {split.file for split, can in zip(large, pool.map(is_divisible, large), strict=True) if can}

    splits: list[Split] = []
    tasks: list[list[int]] = []
    room = 0
    for split in whole:
        start, size = 0, split.file.size
        while True:
            if room <= 0:
                tasks.append([])
                room = task_bytes
            stop = min(start + room, size) if split.file in divisible else size
            if stop < size and stop - start > BLOCK_BYTES:  # then the checksum's blocks are those that are read
                stop = min(stop + -stop % BLOCK_BYTES, size)
            if not split.file.is_delta:
                tasks[-1].append(len(splits))
            splits.append(split if stop - start == size else replace(split, span=(start, stop)))
            room -= stop - start if split.file in divisible else _cost(split.file, size)
            start = stop
            if start == size:
                break
    return splits, [task for task in tasks if task]


def estimated_posts(file: SourceFile) -> int:
    """A guess from the size and the name. Tweets as JSON carry far more than tables do."""
    is_table = any(ending in file.path.rpartition("/")[2].lower() for ending in _TABLES)
    return _cost(file, file.size) // (_TABLE_POST_BYTES if is_table else _JSON_POST_BYTES)


def _cost(file: SourceFile, size: int) -> int:
    return _FILE_COST_BYTES + size * (_PACKING_RATIO if file.path.lower().endswith(_PACKED) else 1)


def is_divisible(split: Split) -> bool:
    """Whether the file is plain JSON lines of a known format, whose every line stands alone."""
    if split.role != contents.POSTS or split.file.is_delta or not is_utf8(split.options.encoding):
        return False
    try:
        with split.file.open() as file:
            head = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
    except OSError:
        return False  # the task that reads it reports why
    if containers.is_container(head) or not head.startswith(b"{") or not contents.is_json_lines(head, split.options):
        return False
    if pandas_json.opens(head):
        return False
    report = Report()
    for _ in read_split(replace(split, span=(0, len(head))), report):
        pass
    # Day order, an archive's owner and guessed columns are learnt as a file is read, so its splits could disagree.
    learns = report.used_date_order or report.guessed or personal_archive.FORMAT.name in report.formats
    return report.posts > 0 and not report.error and not learns
