from tests.alerts.streams import DAY, at, burst, rush, steady
from tests.reports import content_of


def archive(posts):
    rows = (f"{one['user_id']},{one['created_at']:%F %T},so #{one['hashtags'][0]}\n" for one in posts)
    return "user,date,text\n" + "".join(rows)


def test_the_job_stores_alerts_and_reads_opening_dates_from_the_users_file(project, tmp_path):
    project.save("posts.csv", archive(steady(12, a_day=5) + burst("storm", 9 * DAY, 30) + rush("promo", 11 * DAY)))
    users = tmp_path / "users.csv"
    users.write_text("user_name,account_creation_date\n" + "".join(f"s{n},2024-01-0{1 + n % 3}\n" for n in range(12)))
    project.ingest("--users", users)
    project.run("alerts")
    assert set(project.rows("alerts", "hashtag", "kind")) - {("promo", "rising")} == {
        ("promo", "staged"),
        ("storm", "rising"),
        ("storm", "surge"),
    }
    assert project.rows("surges", "hashtag", "users", "same_week_users") == [("promo", 12, 12), ("storm", 30, 0)]
    assert len(project.rows("surge_users", "user_id")) == 42

    project.run("report", "--out", tmp_path / "report.html")
    content = content_of(tmp_path / "report.html")
    assert [(one["hashtag"], one["kind"]) for one in content["last_day"]["alerts"]] == [("promo", "staged")]
    assert (content["last_day"]["busiest"][0]["day_users"], content["surges"]["count"]) == (12, 2)
    (staged,) = content["surges"]["staged"]
    assert (staged["curve"][-1][1], staged["examples"]) == (12, ["so #promo"] * 3)

    project.run("alerts", "--since", f"{at(10 * DAY):%F}")
    assert project.rows("surges", "hashtag") == [("promo",)]
    project.run("alerts", "--since", "2030-01-01", status=2)

    for day in (15, 16):  # the second takes up the first, whose storm is settled and whose promo is not
        project.run("alerts", "--until", f"{at(day * DAY):%F}")
    assert {("promo", "2024-03-17"), ("storm", "2024-03-17")} < set(project.cutoffs("surges", "hashtag"))
    assert len(project.rows("surge_users", "user_id")) == 12 + 2 * 42


def test_opening_dates_are_read_from_the_posts_own_files(project):
    opened = ["2015-03-04", "Wed Mar 04 10:00:00 +0000 2015", "03/04/2015", ""]
    rows = (f"user{n},2024-01-01 10:0{n},hello,{date}\n" for n, date in enumerate(opened))
    project.save("posts.csv", "user,date,text,Account Creation Date\n" + "".join(rows))
    project.ingest()
    found = [date and f"{date:%F}" for _, date in project.rows("posts", "user_name", "account_created_at")]
    assert found == ["2015-03-04", "2015-03-04", None, None]


def test_pruning_forgets_runs_that_raised_nothing(project):
    project.save("posts.csv", archive(steady(4, a_day=2)))
    project.ingest()
    for day in (2, 3):
        project.run("alerts", "--until", at(day * DAY).isoformat())
    project.run("maintain", "--keep", 1)
    assert project.rows("alerts", "hashtag") == []
    assert project.states() == {("alerts", f"{at(3 * DAY):%Y-%m-%dT%H:%M}"): "current"}
