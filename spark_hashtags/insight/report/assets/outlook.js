function outlookPage() {
  const title = el("h1", {}, "What will be big next week?");
  if (DATA.cutoffs.outlook == null) return [title, notRun("outlook")];
  const { largest, risers } = DATA.outlook;
  const most = Math.max(1, ...largest.map((row) => row.high));
  const hashtag = ["Hashtag", (row) => [hashtagLink(row.hashtag), aside(row.reason)], "text"];
  const users = ["Users", (row) => [number(row.median_users), aside(`${number(row.low)} to ${number(row.high)}`)], "number"];
  const range = (row) => track(0, ["whisker", row.low / most, row.high / most], ["dot", row.median_users / most]);
  return [
    title,
    note(
      `Distinct users in the seven days from ${moment(DATA.cutoffs.outlook)}, with 80% intervals. `,
      "News cannot be foreseen: the largest hashtag of a week is often one that nobody has used yet.",
    ),
    cards(
      card("The largest", table(largest, hashtag, ["", range, "wide optional"], users)),
      card(
        "The likeliest to rise",
        table(risers, hashtag, ["Chance", (row) => percent(row.rise_probability), "number"], users),
        note("A rise is 5 users or more, and at least 3 times the mean of the last four weeks."),
      ),
    ),
  ];
}
