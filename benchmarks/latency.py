"""How quickly a loaded model answers: `Suggester.suggest` for a draft, and `Ranker.recommend` for a known user.

    python benchmarks/latency.py WAREHOUSE --until 2022-03-28 --models FOLDER

It fits both models to the warehouse's posts and saves them in the folder, unless they are there already. The drafts are
posts from after the cutoff, without their hashtags.
"""

import argparse
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

import spark_hashtags as sh

CALLS = 300


def report(name: str, calls: Sequence[Callable[[], object]]) -> None:
    seconds = []
    for call in calls:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
    print(f"{name}: median {median:.1f} ms, 95th percentile {slow:.1f} ms, over {len(calls)} calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("warehouse")
    parser.add_argument("--until", required=True)
    parser.add_argument("--models", type=Path, required=True)
    arguments = parser.parse_args()
    warehouse = sh.open(arguments.warehouse)
    for model in (sh.Suggester(), sh.Ranker()):
        if not (folder := arguments.models / type(model).__name__).exists():
            model.fit(warehouse.dataset().before(arguments.until)).save(folder)
    suggester, ranker = (sh.load(arguments.models / name) for name in ("Suggester", "Ranker"))
    posts = warehouse.arrow("posts", ["user_id", "created_at", "text"]).to_pandas()
    drafts = posts[posts.created_at >= suggester.as_of].sample(CALLS, random_state=0)
    texts = [re.sub(r"#\w+", "", text) for text in drafts.text.fillna("")]
    report("Suggester", [partial(suggester.suggest, *pair) for pair in zip(texts, drafts.user_id, strict=True)])
    report("Ranker", [partial(ranker.recommend, [user]) for user in drafts.user_id])


if __name__ == "__main__":
    main()
