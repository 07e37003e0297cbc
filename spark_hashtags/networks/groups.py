"""The hashtags that set each group of users apart."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

MOST_HASHTAGS = 1_000  # of one group
_Z = 1.959964  # for 95%


def distinctive_hashtags(hashtag_users: DataFrame, members: DataFrame, group: str) -> DataFrame:
    """Compare the odds that a user has posted a hashtag, in each group and outside it.

    `hashtag_users` has a row (hashtag, user_id) for each pair, and `members` one (user_id, `group`) for each user.
    Users whose group is null are outside every group.
    """
    by_group = hashtag_users.join(members, "user_id").groupBy("hashtag", group).agg(F.count("*").alias("users"))
    rows = by_group.withColumn("other_users", F.sum("users").over(Window.partitionBy("hashtag")) - F.col("users"))
    sizes = members.groupBy(group).agg(F.count("*").alias("group_users"))
    sizes = sizes.crossJoin(members.agg(F.count("*").alias("everyone"))).where("group_users < everyone")
    rows = rows.where("users >= 2").join(F.broadcast(sizes), group)
    users, others, size, everyone = (
        F.col(name).cast("double") for name in ("users", "other_users", "group_users", "everyone")
    )
    # The prior adds to each side one user of the hashtag, and as many of the rest as the archive has for each.
    rest = (everyone - users - others + 1) * (users + others) ** -1  # Sail fails on nested divisions
    cells = users + 1, size - users + rest, others + 1, everyone - size - others + rest
    log_odds = F.log(cells[0] * cells[3]) - F.log(cells[1] * cells[2])
    margin = _Z * F.sqrt(sum((cell**-1 for cell in cells), F.lit(0.0)))

    def rounded(value: Column) -> Column:
        return F.round(value, 6)

    rows = rows.where("users * (everyone - group_users) > other_users * group_users").withColumns(
        {"log_odds": rounded(log_odds), "low": rounded(log_odds - margin), "high": rounded(log_odds + margin)}
    )
    rank = F.row_number().over(Window.partitionBy(group).orderBy(F.desc("low"), "hashtag"))
    return rows.withColumn("rank", rank).where(F.col("rank") <= MOST_HASHTAGS)
