const usualWeek = () => DATA.trends.weeks.find(({ rows }) => !rows[0].partial) ?? DATA.trends.weeks[0];
const isSpike = (row) => row.score >= DATA.trends.spike;

function trendsPage(key) {
  const { weeks } = DATA.trends, title = heading("What is trending?");
  if (DATA.cutoffs.trends == null) return [title, notRun("trends")];
  if (!weeks.length) return [title, absent("Nothing: no hashtag has two users in one week.")];
  const day = Date.parse(key) / 1000, shown = key ? weeks.find(({ week }) => week <= day && day < week + WEEK) : usualWeek();
  const options = weeks.map(({ week, rows }) => [week, utcDate(week) + (rows[0].partial ? " (partial)" : "")]);
  const go = (week) => { location.hash = address("trends", utcDate(week)); };
  return [
    title,
    controls(choice("Week of", shown ? options : [[weeks[0].week, "choose one"], ...options], shown?.week, go)),
    shown ? cards(weekCard(shown)) : absent("This page has no trends for ", theirs(key), "."),
    DATA.trends.all_weeks > weeks.length && note(`The menu has the last ${weeks.length} of ${number(DATA.trends.all_weeks)} weeks. `, linkWith("list", "See them all.", { list: "trends" }) || ["The table ", code("trending"), " has them all."]),
    cards(spikesCard(weeks), influenceSummary(DATA.trends.influence)),
  ];
}

function kindOf(row) {
  if (row.score == null) return ["no history", 5];
  if (!isSpike(row)) return ["usual", 5];
  return row.seasonal ? ["seen in earlier years", 2] : row.seasonal === false ? ["other spike", 1] : ["spike", 0];
}

function weekSentence(rows) {
  const [top] = rows, other = rows.find((row) => isSpike(row) && !row.seasonal);
  const users = (row) => `${counted(row.users, "user")} where ${row.expected_users < 0.5 ? "none" : `about ${number(Math.round(row.expected_users))}`} would be usual`;
  if (top.score == null) return [hashtagLink(top.hashtag), ` had the most users, ${number(top.users)}. No earlier week says what is usual.`];
  if (!isSpike(top)) return ["no hashtag spiked. ", hashtagLink(top.hashtag), ` came closest, with ${users(top)}.`];
  return [
    hashtagLink(top.hashtag), ` spiked most, with ${users(top)}. `,
    top.seasonal && "An earlier year had a peak on these days too, though perhaps a far smaller one. ",
    top.seasonal && other && ["The largest spike that no earlier year explains was ", hashtagLink(other.hashtag), `, with ${counted(other.users, "user")}.`],
  ];
}

function trendTable(rows, week, filters = {}) {
  const most = Math.max(...rows.flatMap((row) => [row.users, row.expected_users ?? 0]));
  return table(
    rows,
    ["Hashtag", (row) => hashtagLink(row.hashtag), "text"],
    ["Kind", (row) => badge(...kindOf(row))],
    ["Against usual", (row) => bar(row.users / most, kindOf(row)[1], row.score == null ? null : row.expected_users / most), "wide"],
    ["Users", (row) => postsOf({ hashtag: row.hashtag, ...period(week, week + WEEK), ...filters }, number(row.users)), "number"],
    ["Usual", (row) => fixed(row.expected_users, 1), "number"],
    ["Score", (row) => fixed(row.score, 1), "number", { Score: (row) => row.score, Week: () => utcDate(week) }],
  );
}

const scoreNote = () =>
  note(
    "“Usual” is the users that the hashtag would have had at its share of the eight weeks before. ",
    `The score is how far it is above that, in standard deviations, and ${DATA.trends.spike} or more is a spike. `,
    "A spike was seen in earlier years if the hashtag also peaked on these days then, at any size, by date, weekday or movable feast. ",
    "Another spike may be news, a campaign, or a holiday that this archive has not seen before. With under a year of history, it is only a spike.",
  );

function weekCard({ week, rows }) {
  return card(
    `The week of ${utcDate(week)}`,
    lead(`Among ${counted(rows[0].active_users, "user")} who posted, `, weekSentence(rows)),
    rows[0].partial && absent("The archive covers only part of this week."),
    trendTable(rows, week),
    rows.length >= DATA.trends.ranks && cutNote(rows.length, null, "trends", { week: utcDate(week) }, "trending"),
    scoreNote(),
  );
}

function spikesCard(weeks) {
  const rows = weeks.slice(0, 52).flatMap(({ week, rows }) => rows.map((row) => ({ week, ...row })));
  const top = rows.filter((row) => isSpike(row) && !row.seasonal).sort((a, b) => b.score - a.score).slice(0, 15);
  const title = "The last year's largest spikes, of those that no earlier year had";
  if (!top.length) return card(title, lead("There is none."));
  return card(
    title,
    lead("The largest was ", hashtagLink(top[0].hashtag), `, with ${counted(top[0].users, "user")} in the week of ${utcDate(top[0].week)}.`),
    table(
      top,
      ["Hashtag", (row) => hashtagLink(row.hashtag), "text"],
      ["Week of", (row) => link("trends", utcDate(row.week), utcDate(row.week)), "number"],
      ["Users", (row) => number(row.users), "number"],
      ["Score", (row) => fixed(row.score, 1), "number"],
    ),
  );
}

const EXPOSURE = "Exposure grows with how soon new users took up the hashtag after their earlier ties did. “Shuffled” is its value when similar users swap their times. ";

function influenceSummary({ tested, found, cleared, strongest }) {
  const title = "Influence, or only similar people?";
  if (!tested) return card(title, absent("No hashtag could be tested: that takes ten new users in four weeks, with earlier ties among them."));
  return card(
    title,
    found + cleared === 0
      ? lead(`Influence cannot be tested: the new users of ${counted(tested, "hashtag")} had too few earlier ties.`)
      : lead(`Of ${counted(tested, "tested hashtag")}, ${found ? number(found) : "none"} clearly spread along earlier ties, and ${number(cleared)} showed no sign of it. For the other ${number(tested - found - cleared)} the ties are too few to tell.`),
    table(
      strongest,
      ["The strongest cases", (row) => hashtagLink(row.hashtag), "text"],
      ["New users", (row) => number(row.adopters), "number"],
      ["Exposure", (row) => fixed(row.exposure, 2), "number"],
      ["Shuffled", (row) => fixed(row.shuffled_exposure, 2), "number"],
      ["q", (row) => number(row.q_value), "number"],
    ),
    cutNote(strongest.length, tested, "influence", {}, "influence_tests"),
    note(
      EXPOSURE, `q is the share of cases this strong that chance would give, and ${DATA.trends.level} or less counts as evidence. `,
      "A shared cause can look like influence. Accounts that act at the same moment show up under ", link("coordination", "Coordination"), " instead.",
    ),
  );
}
