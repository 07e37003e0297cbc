from datetime import UTC, datetime, timedelta

from spark_hashtags.commands.job import Run
from spark_hashtags.commands.options import Options
from spark_hashtags.commands.resumption import Resumption
from spark_hashtags.recommend.job_settings import RecommendSettings
from spark_hashtags.runtime.console import Console
from spark_hashtags.warehouse.tables.evaluate import METRICS
from spark_hashtags.warehouse.tables.forecast import FORECASTS
from spark_hashtags.warehouse.tables.ingest import POSTS

AS_OF = datetime(2021, 6, 7, tzinfo=UTC)
STAGES = {"train": FORECASTS, "one study": METRICS, "another": METRICS}


def test_a_stage_is_repeated_only_if_something_has_changed_or_the_pipeline_ended(warehouse):
    def commit(table):
        version = warehouse.version(table)
        warehouse.folder.write(f"{table.name}/_delta_log/{0 if version is None else version + 1:020}.json", "")

    def needed(as_of=AS_OF, n=20, ends=False):
        resumption = Resumption(Run("pipeline", warehouse, Options(RecommendSettings(n=n)), Console()), as_of)
        found = [name for name, table in STAGES.items() if resumption.once(name, table, lambda t=table: commit(t))]
        if ends:
            resumption.finish()
        return found

    everything = list(STAGES)
    assert needed() == everything and needed() == []
    commit(METRICS)
    assert needed() == ["one study", "another"] and needed() == []
    commit(POSTS)
    assert needed() == everything
    assert needed(n=5) == everything and needed(AS_OF + timedelta(days=1), n=5) == everything
    warehouse.folder.write("_builds/pipeline.json", '{"task"')
    assert needed() == everything and needed(ends=True) == [] and needed() == everything
