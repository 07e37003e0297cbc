"""`sql`: query the warehouse by bare table names."""

from typing import ClassVar, Literal

from pydantic import Field

from spark_hashtags.jobs.job import Job
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import Options, Settings, WarehouseSettings


class SqlSettings(Settings):
    section: ClassVar[str] = "sql"

    output: Literal["table", "csv", "json"] = Field("table", description="how to print the rows; json is one a line")


def main(options: Options, console: Console) -> None:
    # Imported here, since --help and --config load every command.
    from spark_hashtags.query.answer import answering
    from spark_hashtags.query.output import TABLE_ROWS, print_csv, print_json, print_table

    place, output = options[WarehouseSettings], options[SqlSettings].output
    engine = place.engine if "engine" in place.model_fields_set else options.default_engine
    limit = TABLE_ROWS + 1 if output == "table" else None
    with answering(
        options.argument,
        place.warehouse,
        engine,
        remote=place.remote,
        json=output == "json",
        limit=limit,
        verbose=options.verbose,
    ) as answer:
        match output:
            case "table":
                print_table(answer, console)
            case "csv":
                print_csv(answer)
            case "json":
                print_json(answer)


JOB = Job("query the tables in Spark SQL", (WarehouseSettings, SqlSettings), main, argument="QUERY")
