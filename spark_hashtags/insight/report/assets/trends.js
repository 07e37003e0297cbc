function trendsPage(key) {
  const { weeks } = DATA.trends;
  const title = el("h1", {}, "What is trending?");
  if (!weeks.length) return [title, absent("Nothing: no hashtag has two users in one week.")];
  const shown = weeks.find(({ week }) => utcDate(week) === key) ?? weeks.find(({ rows }) => !rows[0].partial) ?? weeks[0];
  const options = weeks.map(({ week, rows }) => [week, utcDate(week) + (rows[0].partial ? " (partial)" : "")]);
  const go = (week) => { location.hash = address("trends", utcDate(week)); };
  return [
    title,
    el("div", { class: "controls" }, choice("Week of", options, shown.week, go)),
    cards(weekCard(shown)),
    cards(spikesCard(weeks), influenceSummary(DATA.trends.influence)),
  ];
}

const isSpike = (row) => row.score >= DATA.trends.spike;

function kindOf(row) {
  if (row.score == null) return ["no history", 5];
  if (row.seasonal && isSpike(row)) return ["seasonal", 2];
  if (!isSpike(row)) return ["usual", 5];
  return row.seasonal === false ? ["news", 1] : ["spike", 0];
}

function weekCard({ week, rows }) {
  const most = Math.max(...rows.flatMap((row) => [row.users, row.expected_users ?? 0]));
  const bar = (row) => track(kindOf(row)[1], ["bar", 0, row.users / most], row.score != null && ["tick", row.expected_users / most]);
  return card(
    `The week of ${utcDate(week)}, among ${counted(rows[0].active_users, "active user")}`,
    rows[0].partial && absent("The archive covers only part of this week."),
    table(
      rows,
      ["Hashtag", (row) => hashtagLink(row.hashtag)],
      ["", (row) => badge(...kindOf(row))],
      ["Users, with a tick at the expected", bar, "wide optional"],
      ["Users", (row) => number(row.users), "number"],
      ["Expected", (row) => fixed(row.expected_users, 1), "number optional"],
      ["Score", (row) => fixed(row.score, 1), "number"],
    ),
    note(
      `The score compares a hashtag's share of the active users with its share in the eight weeks before; ${DATA.trends.spike} or more is a spike. `,
      "A spike is seasonal if the hashtag also spiked at this time of earlier years, and news if it did not. Without a year of history, it is only a spike.",
    ),
  );
}

function spikesCard(weeks) {
  const rows = weeks.slice(0, 52).flatMap(({ week, rows }) => rows.map((row) => ({ week, ...row })));
  const top = rows.filter((row) => isSpike(row) && !row.seasonal).sort((a, b) => b.score - a.score).slice(0, 15);
  return card(
    "The largest spikes of the last year",
    note(top.length ? "Seasonal ones are left out." : "There is none that is not seasonal."),
    top.length > 0 &&
      table(
        top,
        ["Hashtag", (row) => hashtagLink(row.hashtag)],
        ["Week of", (row) => el("a", { href: address("trends", utcDate(row.week)) }, utcDate(row.week)), "number"],
        ["Users", (row) => number(row.users), "number optional"],
        ["Score", (row) => fixed(row.score, 1), "number"],
      ),
  );
}

function influenceSummary({ tested, found, strongest }) {
  const title = "Influence, or only similar people?";
  if (!tested) return card(title, absent("No hashtag could be tested: that takes ten adopters in four weeks, with earlier ties among them."));
  return card(
    title,
    note(
      `${number(found)} of ${counted(tested, "tested hashtag")} spread along earlier ties more than chance explains, `,
      `at a false discovery rate of ${100 * DATA.trends.level}%. A shared cause, such as a common time zone, can look the same. The strongest cases:`,
    ),
    table(
      strongest,
      ["Hashtag", (row) => hashtagLink(row.hashtag)],
      ["Adopters", (row) => number(row.adopters), "number optional"],
      ["Exposure", (row) => fixed(row.exposure, 2), "number optional"],
      ["Shuffled", (row) => fixed(row.shuffled_exposure, 2), "number optional"],
      ["Adjusted p", (row) => number(row.q_value), "number"],
    ),
  );
}
