const HASHTAG_DIMENSIONS = {
  sentiment: "how positive its posts are, with neutral at 0.5",
  controversy: "how much the mood changes from post to post",
  content_richness: "how long and varied their text is",
  hotness: "how much it is used",
  trend_momentum: "how fast that use changes, up or down",
};

// The stored hashtags that are most like a folded text, best first. The server's page has its own.
function likeHashtags(sought) {
  if (!sought) return [...FULL_PAGE.keys()];
  const joined = sought.replaceAll(" ", ""), users = (page) => page.totals[0][1];
  const score = (name) => (name === joined ? 3 : name.includes(joined) ? 2 : likeness(name, joined));
  const scored = [...SHORT_PAGE.values()].map((page) => [score(folded(page.hashtag)), page]).filter(([value]) => value >= 0.5);
  return scored.sort((a, b) => b[0] - a[0] || users(b[1]) - users(a[1])).slice(0, 10).map(([, page]) => page.hashtag);
}

// `sent` is the server's answer for this address.
function hashtagsPage(key, sent) {
  if (!DATA.load.hashtags && !sent?.hashtag) return [heading("Hashtags"), absent("No post before the cutoff has a hashtag.")];
  const typed = key && typedName(key), stored = [...SHORT_PAGE.keys()];
  const hashtag = SERVED ? sent.hashtag : !key ? DATA.hashtags[0]?.hashtag ?? stored[0] : SHORT_PAGE.has(key) ? key : stored.find((name) => folded(name) === folded(typed));
  const short = SHORT_PAGE.get(hashtag), full = FULL_PAGE.get(hashtag);
  const find = async (sought) => (SERVED ? await askMatches("hashtags", sought) : likeHashtags(sought)).map(hashtagLink);
  return [
    searchBox("hashtags", "Find a hashtag", find),
    heading(theirs(`#${hashtag ?? typed}`)),
    short ? [hashtagSummary(short), full ? fullPage(full, short) : shortPage(short)] : missingHashtag(typed, sent?.near ?? likeHashtags(folded(typed))),
    SERVED && note(linkWith("list", "All hashtags", { list: "hashtags" })),
  ];
}

function missingHashtag(typed, near) {
  const held = `This report has no page for it. It holds ${number(SHORT_PAGE.size)} of the archive's ${counted(DATA.load.hashtags, "hashtag")}. `;
  return [
    SERVED ? absent("No post has it.") : absent(held, SHORT_PAGE.size >= DATA.load.hashtags ? "So no post before the cutoff has it." : ["If any post has it, this makes one:", fullPageCommand(typed)]),
    nearMatches(near.map(hashtagLink)),
  ];
}

const fullPageCommand = (hashtag) => command("report", UNTIL, shellWord(`--out=${DATA.out}`), shellWord(`--hashtag=${hashtag}`));

function fullPage(page, short) {
  const adopters = page.cumulative.map(([at], index) => [at, page.groups.reduce((sum, group) => sum + group.adopters[index][1], 0)]);
  const hourly = (index) => page.hourly.map((hour) => [hour[0], hour[index]]), [start, posts] = page.peak;
  return [
    cards(
      card(
        "Hour by hour, around its peak",
        lead("Its peak was ", postsOf({ hashtag: page.hashtag, ...period(start, start + HOUR) }, counted(posts, "post")), ` in the hour from ${moment(start)}.`),
        lineChart([{ name: "posts", points: hourly(1) }, { name: "users", points: hourly(2), dashed: true }], { yTitle: "in each hour", open: wave(hourly(1), 0.8, 6 * HOUR), named: start }),
      ),
      card(
        "Running totals",
        lead(`Half of its users had posted it by ${moment(page.halfway)}.`),
        lineChart([{ name: "posts", points: page.cumulative }, { name: "users", points: adopters }], { yTitle: "so far" }),
      ),
    ),
    cards(spreadCard(page), forecastCard(page)),
    cards(firstAdoptersCard(page, adopters.at(-1)[1]), driversCard(short)),
    cards(postersCard(page), audienceCard(page)),
    cards(weeklyCard(short), hashtagDimensionsCard(page.dimensions)),
  ];
}

function spreadCard({ groups, influence: [test] }) {
  const sizes = DATA.group_sizes, named = sizes.slice(0, COLOURS - 1).reduce((sum, group) => sum + group.users, 0);
  const lines = groups.map(({ place, is_rest: isRest, adopters }) => {
    const size = Math.max(adopters.at(-1)[1], !DATA.group_by ? DATA.load.users : isRest ? DATA.load.users - named : sizes[place].users);
    return { name: !DATA.group_by ? "everyone" : isRest ? "all others" : groupName(sizes[place].name), isGroup: !isRest && sizes[place].name != null, colour: place, points: adopters, size, reach: adopters.at(-1)[1] / size };
  });
  const reached = (line) => line.points.at(-1)[1], users = lines.reduce((sum, line) => sum + reached(line), 0);
  const [widest] = lines.filter((line) => line.isGroup).sort((a, b) => reached(b) - reached(a));
  return card(
    DATA.group_by ? ["Spread by ", theirs(DATA.group_by)] : "Spread",
    lead(
      `${percent(Math.min(1, users / DATA.load.users))} of all users have posted it. `,
      widest && ["Of the groups named here, ", theirs(widest.name), ` has the most of them: ${number(reached(widest))}, or ${percent(widest.reach)} of its members.`],
    ),
    withMenus("spread", (menu) => {
      const [shares, element] = menu("Show", [[false, "users"], [true, "share of each group"]]);
      const series = lines.map((line) => ({ ...line, points: line.points.map(([at, users]) => [at, shares ? users / line.size : users]) }));
      return [controls(element), lineChart(series, { yTitle: "have posted it so far", shares })];
    }),
    influenceVerdict(test),
  );
}

function influenceVerdict(test) {
  if (!test && DATA.cutoffs.trends == null) return note("It has not been tested for influence, which ", code("trends"), " does.");
  if (!test) return note(`It was not tested for influence: before ${localDate(DATA.cutoffs.trends)}, too few people took it up within four weeks.`);
  if (!test.edges) return note("It was not tested for influence: no ties among its users are known from before they began.");
  const { level, enough_power: enough } = DATA.trends;
  if (test.p_value > level && !(test.power >= enough)) {
    return note(bold("Influence cannot be tested. "), `Its ${counted(test.adopters, "new user")} had ${counted(test.edges, "earlier tie")}`, test.power != null && `, on which the test finds even strong influence only ${Math.round(100 * test.power)}% of the time`, ".");
  }
  const verdict = test.q_value <= level ? "It spread along earlier ties. "
    : test.p_value <= level ? "It may have spread along earlier ties, but among so many hashtags that could be chance. "
    : `There is no sign of influence, where the test finds strong influence ${percent(test.power)} of the time. `;
  return note(
    bold(verdict),
    `Among its ${counted(test.adopters, "new user")} from ${localDate(test.wave_start)}, with ${counted(test.edges, "earlier tie")}, `,
    `exposure was ${number(test.exposure)}, against ${number(test.shuffled_exposure)} shuffled. `,
    EXPOSURE, `Of cases this strong, chance would give ${percent(test.q_value)}.`,
  );
}

function firstAdoptersCard({ hashtag, first_adopters: rows, first_written: [original], groups }, adopters) {
  const late = groups.reduce((sum, group) => sum + group.late, 0);
  return card(
    "Who started it",
    lead(
      rows[0].is_repost && ["Its first appearance is a repost, by ", userLink(rows[0].user_id), ", so it began elsewhere. "],
      original ? [userLink(original.user_id), ` was the first here to write it, at ${moment(original.created_at)}.`] : "Nobody here has written it themselves.",
    ),
    table(
      rows,
      ["User, and first post", (row) => [userLink(row.user_id), row.user_group != null && [" · ", theirs(groupName(row.user_group))], "text" in row && aside(quoted(row.text))], "text",
        { User: (row) => userName(row.user_id), Group: (row) => row.user_group, "First post": (row) => row.text }],
      ["Time", (row) => moment(row.adopted_at), "date"],
      ["Kind", (row) => [badge(row.is_repost ? "repost" : "own post", row.is_repost ? 3 : 5), row.late_record && [" ", badge("late record", 4)]], null,
        { Kind: (row) => (row.is_repost ? "repost" : "own post"), "Late record": (row) => row.late_record }],
    ),
    cutNote(rows.length, adopters, "adopters", { hashtag }, "spread"),
    late > 0 && note(`A late record starts too late to rule out an earlier use. That holds for ${number(late)} of its ${counted(adopters, "user")}.`),
  );
}

function audienceCard({ audience: rows, hashtag }) {
  const title = "Who will take it up next";
  if (DATA.cutoffs.recommend == null) return card(title, notRun("recommend"));
  if (!rows.length && !DATA.users.is_learned) return card(title, absent("The archive is too short or too small to learn that from."));
  if (!rows.length) return card(title, absent("No likely new users are stored for it. This finds them:", command("recommend", UNTIL, shellWord(`--audience=${hashtag}`))));
  return card(
    title,
    lead(userLink(rows[0].user_id), ` is the likeliest, with a chance of ${percent(rows[0].probability)} in the ${DATA.users.days} days from ${localDate(DATA.cutoffs.recommend)}.`),
    table(rows, ["User, and why", (row) => [userLink(row.user_id), aside(row.reason)], "text"], ["Chance", (row) => percent(row.probability), "number"]),
    rows.length >= TOP && cutNote(TOP, null, "audiences", { hashtag }, "audiences"),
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
