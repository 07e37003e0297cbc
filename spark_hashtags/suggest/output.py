"""Suggestions as a CSV file."""

import csv
import io

import pandas as pd

from spark_hashtags.common.spreadsheets import inert

CSV_COLUMNS = ("post_id", "rank", "hashtag", "probability", "reason")


def as_csv(rows: pd.DataFrame) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(CSV_COLUMNS)
    for row in rows.itertuples():
        writer.writerow((inert(row.post_id), row.rank, inert(row.hashtag), f"{row.probability:.4g}", row.reason))
    return text.getvalue()


def is_our_csv(head: bytes) -> bool:
    return head.startswith(",".join(CSV_COLUMNS).encode())
