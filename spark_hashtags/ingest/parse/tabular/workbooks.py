"""The sheets of a workbook: xlsx, xlsb, xls or ods."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

from spark_hashtags.ingest.files.stream import Stream
from spark_hashtags.ingest.parse.tabular.header import HEADER_ROWS, Check, first_accepted
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import NoTweetsError, Row, shown


def sheets(
    stream: Stream, check: Check, report: Report, may_guess: bool
) -> Iterator[tuple[Sequence[str], Iterator[Row]]]:
    """The header and the rows of each sheet that passes the check."""
    refusals = {}
    with stream.seekable_file() as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                if not (sheet := book.get_sheet_by_name(name)).height:
                    continue
                try:
                    yield _table(enumerate(sheet.iter_rows(), 1), check, may_guess and len(book.sheet_names) == 1)
                except NoTweetsError as refusal:
                    refusals[name] = refusal
        except CalamineError as error:
            raise NoTweetsError(f"it is a workbook that cannot be opened ({error}); save it as CSV UTF-8") from None
    if not report.records and refusals:
        raise next(iter(refusals.values()))
    for name in refusals:
        report.note(f"the sheet {shown(name)} was left out")


def _table(rows: Iterator[Row], check: Check, may_guess: bool) -> tuple[Sequence[str], Iterator[Row]]:
    top = list(islice(rows, HEADER_ROWS))
    number, names = first_accepted(
        ((number, [str(_plain(cell)) for cell in cells]) for number, cells in top), check, may_guess
    )
    body = (row for row in chain(top[number:], rows) if any(cell != "" for cell in row[1]))
    return names, ((number, list(map(_plain, cells))) for number, cells in body)


def _plain(cell: Any) -> Any:
    """A workbook holds every number as a float. A long one has lost digits, and stays a float so that this shows."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
