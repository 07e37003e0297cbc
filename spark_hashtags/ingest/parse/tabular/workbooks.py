"""The sheets of a workbook: xlsx, xlsb, xls or ods."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from spark_hashtags.ingest.files.stream import Stream
from spark_hashtags.ingest.parse.tabular.header import HEADER_ROWS, Check, first_accepted
from spark_hashtags.ingest.reading import Report
from spark_hashtags.ingest.records import NoTweetsError, Row, shown


def sheets(
    stream: Stream, check: Check, report: Report, may_guess: bool
) -> Iterator[tuple[Sequence[str], Iterator[Row]]]:
    """The header and the rows of each sheet that passes the check, or else of the longest, if guesses are allowed."""
    refusals, heights = {}, {}
    with stream.seekable_file() as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            for name in book.sheet_names:
                if not (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
                    continue
                heights[name] = sheet.height
                try:
                    yield _table(sheet, check, may_guess=False)
                except NoTweetsError as refusal:
                    refusals[name] = refusal
            if refusals and len(refusals) == len(heights):
                longest = max(heights, key=heights.__getitem__)
                yield _table(book.get_sheet_by_name(longest, load_merged_cells=False), check, may_guess)
                del refusals[longest]
        except CalamineError as error:
            raise NoTweetsError(f"it is a workbook that cannot be opened ({error}); save it as CSV UTF-8") from None
    for name in refusals:
        report.note(f"the sheet {shown(name)} was left out")


def _table(sheet: CalamineSheet, check: Check, may_guess: bool) -> tuple[Sequence[str], Iterator[Row]]:
    rows = enumerate(sheet.iter_rows(), 1)
    top = list(islice(rows, HEADER_ROWS))
    number, names = first_accepted(
        ((number, [str(_plain(cell)) for cell in cells]) for number, cells in top), check, may_guess
    )
    body = (row for row in chain(top[number:], rows) if any(cell != "" for cell in row[1]))
    return names, ((number, list(map(_plain, cells))) for number, cells in body)


def _plain(cell: Any) -> Any:
    """A workbook holds every number as a float. A long one has lost digits, and stays a float so that this shows."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell
