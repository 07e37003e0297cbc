"""The largest input that ingest accepts. Each limit is far above what real archives hold."""

MAX_RECORD_BYTES = 16 << 20  # a v2 page of 500 posts is about 3 MB
MAX_NESTING = 1024  # orjson's own bound
MAX_CONTAINERS = 6  # a stream grab, tar of bz2, has two
MAX_TEXT_CHARS = 100_000  # the longest X post is 25,000
MAX_NAME_CHARS = 512  # ids, handles and times
MAX_ROW_LINES = 500  # lines in one row of a table
# Two kinds of file cannot be read as a stream.
MAX_FRAME_BYTES = 512 << 20  # pandas' JSON
MAX_WORKBOOK_BYTES = 2 << 30  # an Excel workbook, unzipped

# How many records are read before concluding that a file holds no tweets, or that nothing in it
# tells day from month.
MAX_UNRECOGNISED = 10_000
MAX_UNDECIDED_DATES = 100_000

RECORD_TOO_LARGE = f"the record is larger than the limit of {MAX_RECORD_BYTES >> 20} MiB"
NESTED_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_NESTING} levels"
