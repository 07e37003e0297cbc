"""The record of what was run."""

from spark_hashtags.warehouse.schema import Column, Holds, Table

RUNS = Table(
    "runs",
    "One row for each job that changed the warehouse or failed while working on it",
    (
        Column("run_id", "string", "Start time and a random suffix", Holds.NOTHING),
        Column("job", "string", "The job's name", Holds.NOTHING),
        Column(
            "status",
            "string",
            "succeeded, failed, running, or killed once a later job finds that it never ended",
            Holds.NOTHING,
        ),
        Column("started_at", "timestamp", "When the job started"),
        Column("finished_at", "timestamp", "When the job ended"),
        Column("as_of", "timestamp", "The cutoff that the job used, if it has one"),
        Column(
            "settings",
            "string",
            "Every setting, defaults included, as JSON laid out like the settings file",
            Holds.FREE_TEXT,
        ),
        Column(
            "versions",
            "map<string,string>",
            "The engine (spark or embedded), and the versions of this package and of what it ran on",
            Holds.NOTHING,
        ),
        Column(
            "inputs",
            "map<string,bigint>",
            "Delta version of each table that the results were computed from",
            Holds.NOTHING,
        ),
        Column("outputs", "array<string>", "Tables that the job wrote", Holds.NOTHING),
        Column("error", "string", "Why the job failed", Holds.FREE_TEXT),
    ),
)
