"""How far each dimension merely measures volume: its Spearman correlation with posts, at the newest cutoff.

python benchmarks/dimensions_volume.py WAREHOUSE
"""

import sys

import pandas as pd
from deltalake import DeltaTable


def latest(warehouse: str, table: str) -> pd.DataFrame:
    rows = DeltaTable(f"{warehouse}/{table}").to_pandas()
    return rows[rows["as_of"] == rows["as_of"].max()]


def main(warehouse: str) -> None:
    for subject in ("user", "hashtag"):
        weeks = latest(warehouse, f"{subject}_weeks")
        active = weeks[weeks["posts"] > 0]
        print(f"{subject}_weeks: {len(weeks):,} rows, {len(active):,} with posts")
        print(f"  {'':20}{'all weeks':>10}{'with posts':>12}{'not null':>10}")
        for name in latest(warehouse, f"{subject}_patterns")["dimensions"].iloc[0]:
            everywhere, posting = (rows[name].corr(rows["posts"], method="spearman") for rows in (weeks, active))
            print(f"  {name:20}{everywhere:10.2f}{posting:12.2f}{weeks[name].notna().mean():10.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
