const outlookWords = (row) => `about ${counted(Math.round(row.median_users), "user")} (${number(row.low)} to ${number(row.high)})`;

function outlookPage() {
  const title = heading("What will be big next week?"), { largest, risers } = DATA.outlook;
  if (DATA.cutoffs.outlook == null) return [title, notRun("outlook")];
  if (!largest.length) return [title, absent("No known hashtag is expected next week.")];
  const hashtag = ["Hashtag, and why", (row) => [hashtagLink(row.hashtag), aside(row.reason)], "text"];
  const users = rangeColumn("Users", (row) => row.median_users);
  return [
    title,
    note(
      `These are the distinct users in the seven days from ${moment(DATA.cutoffs.outlook)}. Each range should hold four times in five. `,
      "News cannot be foreseen: the largest hashtag of a week is often one that nobody has used yet.",
    ),
    DATA.outlook.warnings.map((line) => absent(line)),
    cards(
      card(
        "The largest",
        lead(hashtagLink(largest[0].hashtag), ` should lead, with ${outlookWords(largest[0])}.`),
        intervalChart(largest.map((row) => ({ name: `#${row.hashtag}`, value: row.median_users, low: row.low, high: row.high })), "users next week"),
        table(largest, hashtag, users),
        cutNote(largest.length, DATA.outlook.hashtags, "outlook", {}, "outlook"),
      ),
      card(
        "The likeliest to rise",
        lead(risers[0].rise_probability < 0.2 && "No rise is likely. ", hashtagLink(risers[0].hashtag), ` has the best chance of one, ${percent(risers[0].rise_probability)}.`),
        table(risers, hashtag, ["Chance", (row) => percent(row.rise_probability), "number"], users),
        cutNote(risers.length, DATA.outlook.hashtags, "risers", {}, "outlook"),
        note("A rise is 5 users or more, and at least 3 times the mean of the last four weeks."),
      ),
    ),
  ];
}
