"""The stages of `suggest`: its stored model, and hashtags for the posts that have none."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import pyarrow as pa
from pyspark.sql import functions as F

from spark_hashtags.common.weeks import DAY, before
from spark_hashtags.errors import TooLittleDataError
from spark_hashtags.pipeline.stage import Result, Stage, Task
from spark_hashtags.runtime.pool import python_parallelism
from spark_hashtags.runtime.scratch import Shared
from spark_hashtags.settings import show_time
from spark_hashtags.suggest import model
from spark_hashtags.suggest.frames import indexed_posts, with_habits
from spark_hashtags.suggest.index import ORDER, PostIndex, with_words
from spark_hashtags.suggest.settings import SuggestSettings
from spark_hashtags.suggest.tables import SUGGEST_INDEX, SUGGEST_MODELS, SUGGESTIONS
from spark_hashtags.suggest.training import examples
from spark_hashtags.warehouse.schema import Table
from spark_hashtags.warehouse.store import Warehouse, key_predicate
from spark_hashtags.warehouse.tables.ingest import POSTS

METHOD = 2  # raise it when the same posts would give other suggestions
_POSTS_A_TASK = 200_000


def _build_model(task: Task) -> Result:
    warehouse, console = task.run.warehouse, task.run.console
    posts = warehouse.read(POSTS)
    with console.step("Indexing the tagged posts"):
        sample = indexed_posts(posts, task.as_of).toArrow()
        if not len(sample):
            raise TooLittleDataError(
                f"No post of the three years before {show_time(task.as_of)} has a hashtag, so none can be suggested."
            )
        indexed = with_words(sample)
    with console.step("Learning from the last weeks' posts"):
        found = list(examples(indexed, posts))
        row = {"trees": model.learn(found), "posts": len(indexed), "examples": sum(len(hit) for _, hit in found)}
    rows = {
        SUGGEST_MODELS: warehouse.rows(SUGGEST_MODELS, [row]),
        SUGGEST_INDEX: warehouse.spark.createDataFrame(indexed),
    }
    return Result(rows)


def stored_suggester(warehouse: Warehouse, as_of: datetime) -> model.Suggester:
    def stored(table: Table) -> pa.Table:
        return warehouse.read(table).where(key_predicate({"as_of": as_of})).drop("as_of", "run_id").toArrow()

    index = PostIndex(stored(SUGGEST_INDEX).sort_by(ORDER), as_of.timestamp() / DAY)
    return model.Suggester(index, stored(SUGGEST_MODELS)["trees"][0].as_py())


def _label(task: Task) -> Result:
    warehouse, n = task.run.warehouse, task.options[SuggestSettings].n
    posts, suggester = warehouse.read(POSTS), Shared(stored_suggester(warehouse, task.as_of))
    untagged = before(posts, task.as_of).where(F.size("hashtags") == 0)
    drafts = with_habits(untagged.select("post_id", "user_id", "created_at", "text", "hashtags"), posts, task.as_of)
    tasks = max(python_parallelism(warehouse.spark), task.census().total("posts") // _POSTS_A_TASK)

    def label(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from suggester.value.suggest(pa.Table.from_batches([batch]), n, explain=False)

    rows = drafts.repartition(tasks, "post_id").mapInArrow(label, model.COLUMNS)
    return Result({SUGGESTIONS: rows})


MODEL = Stage(
    "suggest",
    inputs=(POSTS,),
    settings=(),
    outputs=(SUGGEST_MODELS, SUGGEST_INDEX),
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
