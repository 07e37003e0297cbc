const HASHTAG_DIMENSIONS = {
  sentiment: "how positive its posts are, with neutral at 0.5",
  controversy: "how much the mood changes from post to post",
  content_richness: "how long and varied their text is",
  hotness: "how much it is used",
  trend_momentum: "how fast that use changes, up or down",
};

function hashtagsPage(key) {
  if (!SHORT_PAGE.size) return [heading("Hashtags"), absent("No post before the cutoff has a hashtag.")];
  const pages = [...SHORT_PAGE.values()].sort((a, b) => (b.totals?.[0][1] ?? 0) - (a.totals?.[0][1] ?? 0)).map((page) => [folded(page.hashtag), page.hashtag]);
  function find(sought) {
    const matching = pages.filter(([name]) => name.includes(sought.replaceAll(" ", "")));
    const found = sought ? [...matching.filter(([name]) => name === sought), ...matching].map(([, hashtag]) => hashtag) : [...FULL_PAGE.keys()];
    return distinct(found).slice(0, 10).map(hashtagLink);
  }
  const typed = key && typedName(key);
  const hashtag = !key ? DATA.hashtags[0]?.hashtag ?? pages[0][1] : SHORT_PAGE.has(key) ? key : pages.find(([name]) => name === folded(typed))?.[1];
  const short = SHORT_PAGE.get(hashtag), full = FULL_PAGE.get(hashtag);
  return [
    searchBox("hashtags", "Find a hashtag", find),
    heading(theirs(`#${hashtag ?? typed}`)),
    !short && absent(
      `This report has no page for it. It holds ${number(SHORT_PAGE.size)} of the archive's ${counted(DATA.load.hashtags, "hashtag")}. `,
      SHORT_PAGE.size >= DATA.load.hashtags ? "So no post before the cutoff has it." : ["If any post has it, this makes one:", fullPageCommand(typed)],
    ),
    short && hashtagSummary(short),
    short && (full ? fullPage(full, short) : shortPage(short)),
  ];
}

const fullPageCommand = (hashtag) => command("report", UNTIL, shellWord(`--out=${DATA.out}`), shellWord(`--hashtag=${hashtag}`));

function fullPage(page, short) {
  const adopters = page.cumulative.map(([at], index) => [at, page.groups.reduce((sum, group) => sum + group.adopters[index][1], 0)]);
  const open = wave(adopters.map(([at, total], index) => [at, total - (adopters[index - 1]?.[1] ?? 0)]), 0.6, 2 * DAY);
  const hourly = (index) => page.hourly.map((hour) => [hour[0], hour[index]]), [start, posts] = page.peak;
  const halfway = adopters.find(([, total]) => 2 * total >= adopters.at(-1)[1])[0];
  return [
    cards(
      card(
        "Hour by hour, in its busiest two weeks",
        lead(`Its peak was ${counted(posts, "post")} in the hour from ${moment(start)}.`),
        lineChart([{ name: "posts", points: hourly(1) }, { name: "users", points: hourly(2), dashed: true }], { yTitle: "in each hour", open: wave(hourly(1), 0.8, 6 * HOUR) }),
      ),
      card(
        "Running totals",
        lead(`Half of its users had posted it by ${moment(halfway)}.`),
        lineChart([{ name: "posts", points: page.cumulative }, { name: "users", points: adopters }], { yTitle: "so far", open }),
      ),
    ),
    cards(spreadCard(page, open), forecastCard(page)),
    cards(firstAdoptersCard(page, adopters.at(-1)[1]), driversCard(page.drivers.map((row) => [row.role, row.user_id, row.posts]), short)),
    cards(postersCard(page), audienceCard(page)),
    cards(weeklyCard(short), hashtagDimensionsCard(page.dimensions)),
  ];
}

function spreadCard({ groups, influence: [test] }, open) {
  const sizes = DATA.group_sizes, named = sizes.slice(0, COLOURS - 1).reduce((sum, group) => sum + group.users, 0);
  const lines = groups.map(({ place, is_rest: isRest, adopters }) => {
    const size = isRest ? DATA.load.users - named : sizes[place].users;
    return { name: isRest ? "all others" : groupName(sizes[place].name), colour: place, points: adopters, size, reach: adopters.at(-1)[1] / size };
  });
  const widest = lines.reduce((a, b) => (b.points.at(-1)[1] > a.points.at(-1)[1] ? b : a));
  return card(
    DATA.group_by ? ["Spread by ", theirs(DATA.group_by)] : "Spread",
    lead(DATA.group_by ? ["It has the most users in ", theirs(widest.name), `, where ${percent(widest.reach)} have posted it.`] : `${percent(widest.reach)} of all users have posted it.`),
    withMenus("spread", (menu) => {
      const [shares, element] = menu("Show", [[false, "users"], [true, "share of each group"]]);
      const series = lines.map((line) => ({ ...line, points: line.points.map(([at, users]) => [at, shares ? users / line.size : users]) }));
      return [controls(element), lineChart(series, { yTitle: "have posted it so far", open, shares })];
    }),
    influenceVerdict(test),
  );
}

function influenceVerdict(test) {
  if (!test) return note("It was not tested for influence: too few people took it up within four weeks.");
  if (!test.edges) return note("It was not tested for influence: no ties among its users are known from before they began.");
  return note(
    bold(test.q_value <= DATA.trends.level ? "It spread along earlier ties. " : "There is no sign of influence beyond chance. "),
    `Among its ${counted(test.adopters, "new user")} from ${localDate(test.wave_start)}, with ${counted(test.edges, "earlier tie")}, `,
    `exposure within ${duration(test.lag_seconds)} was ${number(test.exposure)}, against ${number(test.shuffled_exposure)} shuffled. `,
    EXPOSURE, `Of cases this strong, chance would give ${percent(test.q_value)}.`,
  );
}

function firstAdoptersCard({ first_adopters: rows, first_written: [original], groups }, adopters) {
  const late = groups.reduce((sum, group) => sum + group.late, 0);
  return card(
    "Who started it",
    lead(
      rows[0].is_repost && ["Its first appearance is a repost, by ", userLink(rows[0].user_id), ", so it began elsewhere. "],
      original ? [userLink(original.user_id), ` was the first here to write it, at ${moment(original.created_at)}.`] : "Nobody here has written it themselves.",
    ),
    table(
      rows,
      ["User, and first post", (row) => [userLink(row.user_id), row.user_group != null && [" · ", theirs(groupName(row.user_group))], rows.indexOf(row) < 4 && aside(theirs(row.text))], "text"],
      ["Time", (row) => moment(row.adopted_at), "date"],
      ["Kind", (row) => [badge(row.is_repost ? "repost" : "own post", row.is_repost ? 3 : 5), row.late_record && [" ", badge("late record", 4)]]],
    ),
    late > 0 && note(`A late record starts too late to rule out an earlier use. That holds for ${number(late)} of its ${counted(adopters, "user")}.`),
  );
}

function audienceCard({ audience: rows, hashtag }) {
  const title = "Who will take it up next";
  if (DATA.cutoffs.recommend == null) return card(title, notRun("recommend"));
  const isLearned = DATA.users.people.some(({ lists }) => lists.some(([, , score]) => score != null));
  if (!rows.length && !isLearned) return card(title, absent("The archive is too short or too small to learn that from."));
  if (!rows.length) return card(title, absent("No likely new users are stored for it. This finds them:", command("recommend", UNTIL, shellWord(`--audience=${hashtag}`))));
  return card(
    title,
    lead(userLink(rows[0].user_id), ` is the likeliest, with a chance of ${percent(rows[0].probability)} in the ${DATA.users.days} days from ${localDate(DATA.cutoffs.recommend)}.`),
    table(rows, ["User, and why", (row) => [userLink(row.user_id), aside(row.reason)], "text"], ["Chance", (row) => percent(row.probability), "number"]),
  );
}

function hashtagDimensionsCard(weeks) {
  const title = "What its conversation is like";
  if (DATA.cutoffs.dimensions == null) return card(title, notRun("dimensions"));
  if (!weeks.length) return card(title, absent("It has no posts in the weeks that were profiled."));
  const shown = weeks.slice(0, weeks.findLastIndex((row) => row.hotness > 0) + 2); // from the week before its first post
  const series = Object.keys(HASHTAG_DIMENSIONS).map((name) => ({ name: words(name), points: shown.map((row) => [row.week, row[name]]).reverse() }));
  const latest = weeks.find((row) => row.sentiment != null), mood = latest?.sentiment > 0.55 ? "positive" : latest?.sentiment < 0.45 ? "negative" : "neutral";
  return card(
    title,
    lead(latest ? `In the week of ${utcDate(latest.week)}, its posts were ${mood} on the whole.` : "Its posts have no text that could be scored."),
    lineChart(series, { x: "date", top: 1, yTitle: "from 0 to 1", height: 220 }),
    note(Object.entries(HASHTAG_DIMENSIONS).map(([name, meaning]) => [bold(words(name)), ` is ${meaning}. `]), "A break is a week with too few posts to tell."),
  );
}
