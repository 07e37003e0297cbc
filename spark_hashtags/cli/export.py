"""`export`: a network as GEXF or GraphML, or the rows of any query as CSV or Parquet."""

from typing import ClassVar

from pydantic import Field

from spark_hashtags.errors import UserError, suggest
from spark_hashtags.jobs.job import Job
from spark_hashtags.runtime.console import Console
from spark_hashtags.settings import CutoffSettings, Options, Settings, WarehouseSettings


class ExportSettings(Settings):
    section: ClassVar[str] = "export"

    out: str | None = Field(None, min_length=1, description="file or URI: .gexf, .graphml, .csv or .parquet")
    max_edges: int = Field(
        1_000_000, ge=1, le=100_000_000, description="most edges of a network; the heaviest are kept"
    )


def main(options: Options, console: Console) -> None:
    # Imported here, since --help and --config load every command.
    from spark_hashtags.export.files import GRAPHS, ExportFile, export_network
    from spark_hashtags.export.networks import NETWORKS
    from spark_hashtags.pipeline.run import reading
    from spark_hashtags.query.answer import answering, arrow_table
    from spark_hashtags.query.output import csv_rows

    settings, place, wanted = options[ExportSettings], options[WarehouseSettings], options.argument.strip()
    out, name = ExportFile(settings.out or ""), wanted.lower()
    if name in NETWORKS:
        with reading("export", options, console, brief=True) as run:
            console.show(export_network(run, name, out, settings.max_edges))
        return
    if name.isidentifier() or out.kind in GRAPHS:
        raise UserError(
            f"There is no network `{wanted[:40]}`.{suggest(name, NETWORKS)} Name one of {', '.join(NETWORKS)}; "
            'or give a query such as "SELECT * FROM latest_topics", with an --out that ends in .csv or .parquet.'
        )
    if "until" in options[CutoffSettings].model_fields_set:
        console.warn("--until does not apply to a query. Choose its cutoff with WHERE as_of = ...")
    engine = place.engine if "engine" in place.model_fields_set else options.default_engine
    if out.kind == "csv":
        with answering(wanted, place.warehouse, engine, remote=place.remote, verbose=options.verbose) as answer:
            count = out.write_csv(answer.schema.names, csv_rows(answer))
    else:
        count = out.write_table(arrow_table(wanted, place.warehouse, engine, place.remote))
    console.say(f"Wrote {count:,} rows to {out.name}.")


JOB = Job(
    "write a network (hashtags, users, interactions or coordination) or a query's rows to a file",
    (WarehouseSettings, CutoffSettings, ExportSettings),
    main,
    argument="NETWORK|QUERY",
)
