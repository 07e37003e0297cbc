"""The stages of `suggest`: its stored model, and hashtags for the posts that have none."""

from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import before
from spark_hashtags.data.dataset import Dataset
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.pool import in_pool, python_parallelism
from spark_hashtags.runtime.scratch import Shared, as_frame
from spark_hashtags.suggest.frames import with_habits
from spark_hashtags.suggest.model import INDEX_COLUMNS, learn, scorer_of
from spark_hashtags.suggest.scoring import COLUMNS
from spark_hashtags.suggest.settings import SuggestSettings
from spark_hashtags.suggest.tables import SUGGEST_HABITS, SUGGEST_INDEX, SUGGEST_MODELS, SUGGESTIONS
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 3  # raise it when the same posts would give other suggestions
_POSTS_A_TASK = 200_000


def _build_model(task: Task) -> Result:
    warehouse, learned = task.run.warehouse, learn(Dataset.of_task(task))
    row = {"trees": learned.trees, "posts": len(learned.sample), "examples": learned.examples}
    rows = {
        SUGGEST_MODELS: warehouse.rows(SUGGEST_MODELS, [row]),
        SUGGEST_INDEX: as_frame(warehouse.spark, learned.sample),
        SUGGEST_HABITS: learned.habits,
    }
    return Result(rows)


def _label(task: Task) -> Result:
    warehouse, n = task.run.warehouse, task.options[SuggestSettings].n
    sample, trees = task.stored(SUGGEST_INDEX).select(*INDEX_COLUMNS), task.stored(SUGGEST_MODELS).select("trees")
    posts, scorer = warehouse.read(POSTS), Shared(scorer_of(sample.toArrow(), trees.collect()[0][0], task.as_of))
    untagged = before(posts, task.as_of).where(F.size("hashtags") == 0)
    drafts = with_habits(untagged.select("post_id", "user_id", "created_at", "text", "hashtags"), posts, task.as_of)
    tasks = max(python_parallelism(warehouse.spark), task.census().total("posts") // _POSTS_A_TASK)

    def label(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from scorer.value.suggest(pa.Table.from_batches([batch]), n, explain=False)

    rows = drafts.repartition(tasks, "post_id").mapInArrow(in_pool(warehouse.spark, label), COLUMNS)
    return Result({SUGGESTIONS: rows})


MODEL = Stage(
    "suggest",
    inputs=(POSTS,),
    settings=(),
    outputs=(SUGGEST_MODELS, SUGGEST_INDEX, SUGGEST_HABITS),
    build=_build_model,
    method=lambda _: METHOD,
    in_pipeline=False,
)
LABELS = Stage(
    "suggest --untagged",
    inputs=(POSTS,),
    settings=(SuggestSettings,),
    outputs=(SUGGESTIONS,),
    build=_label,
    method=lambda _: METHOD,
    query="SELECT text, hashtag, probability FROM suggestions JOIN posts USING (post_id) WHERE run_id = '{run_id}' "
    "ORDER BY 3 DESC LIMIT 10",
    earlier=lambda _: (MODEL,),
    in_pipeline=False,
)
STAGES = {stage.name: stage for stage in (MODEL, LABELS)}
