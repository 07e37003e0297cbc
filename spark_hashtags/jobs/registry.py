"""The jobs by name. A job's module is imported only when it is asked for."""

import importlib
import importlib.util

from spark_hashtags.features import FEATURES, module_of
from spark_hashtags.jobs.job import Job

JOBS = ("ingest", "subset", *FEATURES, "report", "pipeline", "status", "maintain", "erase")


def job_named(name: str) -> Job:
    module = f"spark_hashtags.jobs.{name.replace('-', '_')}"
    if importlib.util.find_spec(module):
        return importlib.import_module(module).JOB
    from spark_hashtags.jobs.of_stage import job_of  # it loads the engines, which `sql` and `--version` can do without

    return job_of(module_of(name, "stage").STAGE)
