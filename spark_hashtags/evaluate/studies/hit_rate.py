"""The interior-dimensions paper's main experiment: hit@N for N up to 20."""

from functools import partial

import numpy as np

from spark_hashtags.evaluate.hits import HitTest, target_ranks
from spark_hashtags.evaluate.intervals import mean_interval
from spark_hashtags.evaluate.snapshots import chosen_models, report_notes, require_window, sampled_snapshot
from spark_hashtags.evaluate.study import Archive, Metric, Study
from spark_hashtags.recommend.lists import SCOPES
from spark_hashtags.recommend.registry import PUBLISHED
from spark_hashtags.recommend.results import require_data
from spark_hashtags.recommend.settings import ModelSettings
from spark_hashtags.recommend.tuning import tune

DEPTHS = range(1, 21)


def run(archive: Archive) -> list[Metric]:
    models, settings = chosen_models(archive, PUBLISHED), archive.options[ModelSettings]
    snapshot = sampled_snapshot(archive, archive.as_of, models)
    require_data(snapshot, models, core=True)
    choices = tune(archive.sources, archive.as_of, settings, models, archive.progress)
    tests = [HitTest(scope, archive.as_of, np.ones(snapshot.vocabulary.core_size, bool)) for scope in SCOPES]
    figures = []
    for model in models:
        archive.progress(f"testing {model.name}")
        for scope, found in zip(SCOPES, target_ranks(snapshot, model, choices[model.name], tests), strict=True):
            if not len(found.keys):
                continue
            by_model = {model.name: found}
            if model is models[-1]:
                by_model["random"] = found._replace(above=0 * found.above, tied=found.negatives)
            for name, ranked in by_model.items():
                hits = mean_interval(np.column_stack([ranked.hits(n) for n in DEPTHS]), settings.seed)
                figures += [
                    Metric(name, f"hit@{n}", mean, low, high, scope, cases=len(found.keys))
                    for n, (mean, low, high) in zip(DEPTHS, hits, strict=True)
                ]
                figures.append(Metric(name, "users", len(found.keys), scope=scope))
                figures.append(Metric(name, "rivals", found.negatives.mean(), scope=scope))
    report_notes(archive, snapshot)
    return sorted(figures, key=lambda figure: str(figure.scope))


STUDY = Study(
    "hit-rate",
    "how often a core user's most used test hashtag is in the first N, among up to 1,000 random others",
    run,
    partial(require_window, "hit-rate"),
    lambda figure: figure.metric in ("hit@1", "hit@5", "hit@20"),
    (ModelSettings,),
)
