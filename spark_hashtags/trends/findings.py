"""What a run of `trends` found, and its wording."""

from datetime import date

from pydantic import BaseModel

from spark_hashtags.common.notes import Findings, Summary
from spark_hashtags.data.graph import HANDLES_HINT
from spark_hashtags.trends.influence import LEVEL, MIN_ADOPTERS, WAVE_WEEKS

_SEASONAL = {True: "yes", False: "no", None: "unknown"}


class Trend(BaseModel):
    """As in the table `trending`."""

    week: date
    partial: bool
    hashtag: str
    users: int
    expected_users: float | None
    score: float | None
    seasonal: bool | None


class Group(BaseModel):
    name: str
    users: int
    hashtags: list[str]  # that set it apart


class TrendFindings(Findings):
    leaders: list[Trend]  # of the last week that has any
    groups: list[Group]
    waves: int  # hashtags that gained enough users for the influence test
    tested: int  # those whose adopters had earlier ties
    influenced: int
    cleared: int  # the test found nothing, and had the power to
    undated_follows: bool
    groups_are_found: bool  # they are the communities of `networks`
    group_columns: list[str]  # to choose from, if no groups were asked for

    def lines(self) -> Summary:
        lines = [*self._last_week(), *self._groups(), self._influence()]
        if self.undated_follows:
            lines.append("The follow list has no date, so the test leaves it out. If you know it, give --follows-date.")
        if self.groups_are_found:
            lines.append(
                "The communities were found from these hashtags, so even random posts would seem to set them apart."
            )
        if self.group_columns:
            choices = ", ".join(self.group_columns)
            lines.append(f"Everyone is in one group. To tell them apart, give --group-by one of: {choices}.")
        return lines

    def _last_week(self) -> Summary:
        if not self.leaders:
            return ["Nothing trends: no hashtag has two users in one week."]

        def figure(value: float | None) -> str:
            return "-" if value is None else f"{value:,.1f}"

        rows = [
            [
                f"#{one.hashtag}",
                f"{one.users:,}",
                figure(one.expected_users),
                figure(one.score),
                _SEASONAL[one.seasonal],
            ]
            for one in self.leaders
        ]
        first = self.leaders[0]
        title = f"\nThe week of {first.week}{' (partial)' if first.partial else ''}:\n"
        return [title, [["hashtag", "users", "expected", "score", "seasonal"], *rows], ""]

    def _groups(self) -> Summary:
        rows = [[one.name, f"{one.users:,}", " ".join(f"#{tag}" for tag in one.hashtags)] for one in self.groups]
        return [[["group", "users", "set apart by"], *rows], ""] if rows else []

    def _influence(self) -> str:
        if not self.waves:
            return f"No hashtag gained {MIN_ADOPTERS} users in {WAVE_WEEKS} weeks, so none was tested for influence."
        if not self.tested:
            return (
                f"No hashtag was tested for influence, as no adopters had ties to each other beforehand. {HANDLES_HINT}"
            )
        if not self.influenced and not self.cleared:
            return f"Influence cannot be tested: the adopters of {self.tested:,} hashtags have too few earlier ties."
        return (
            f"Of {self.tested:,} hashtags tested for influence, {self.influenced:,} spread along earlier ties more "
            f"than chance explains (false discovery rate {LEVEL:.0%}), and {self.cleared:,} show no sign of it. "
            f"For the other {self.tested - self.influenced - self.cleared:,} the ties are too few to tell."
        )
