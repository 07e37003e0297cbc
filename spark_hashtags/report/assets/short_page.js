// What every hashtag's page has. The fields are those of short_pages.py.

function hashtagSummary({ hashtag, totals: [[posts, users] = []] = [], first: [[starter, time, isRepost] = []] = [], topic: [[topic] = []] = [], outlook }) {
  const shown = topic != null && (SERVED || DATA.networks?.topics.largest.some((one) => one.topic === topic)), [median_users, low, high] = outlook?.[0] ?? [];
  return lead(
    "It has ", postsOf({ hashtag }, counted(posts, "post")), ` by ${counted(users, "user")}. `,
    starter != null && [`It first appears on ${localDate(time)}, in a ${isRepost ? "repost" : "post"} by `, userLink(starter), ". "],
    shown && ["It belongs to ", link("topics", `topic ${topic}`, topic), ". "],
    high > 0 && `In the week from ${localDate(DATA.cutoffs.outlook)}, expect ${outlookWords({ median_users, low, high })}.`,
    high > 0 && outlookCaveat(hashtag, median_users),
    SERVED && [" ", linkWith("compare", "Compare it with others", { hashtags: hashtag }), "."],
  );
}

const shortPage = (page) => [
  cards(weeklyCard(page), driversCard(page)),
  absent("This is its short page. For its hours, spread and first posts, open it in ", code("spark-hashtags serve"), ", or run:", fullPageCommand(page.hashtag)),
];

// [monday, value] for every week from the one before the first to the report's, given those that are not 0.
function everyWeek(points) {
  const known = new Map(points), count = Math.ceil((Math.min(DATA.as_of, DATA.load.last + 1) - points[0][0]) / WEEK);
  return Array.from({ length: Math.max(count, 1) + 1 }, (_, at) => points[0][0] + (at - 1) * WEEK).map((week) => [week, known.get(week) ?? 0]);
}

function weeklyCard({ weeks }) {
  const points = Array.from({ length: weeks.length / 2 }, (_, at) => [mondayOf(weeks[2 * at]), weeks[2 * at + 1]]);
  const peak = points.reduce((a, b) => (b[1] >= a[1] ? b : a)), isCut = points.length === DATA.short.most_weeks;
  const every = everyWeek(points).slice(isCut ? 1 : 0), [from, to] = wave(every, 0.8, 8 * WEEK);
  return card(
    "Users each week",
    lead(`Its largest week${isCut ? " of these" : ""} was that of ${utcDate(peak[0])}, with ${counted(peak[1], "user")}. It was last posted in the week of ${utcDate(points.at(-1)[0])}.`),
    lineChart([{ name: "users", points: every }], { x: "date", yTitle: "users in the week", open: [from, Math.max(to, points.at(-1)[0] + 2 * WEEK)], named: peak[0] }),
    isCut && note(`These are its last ${points.length} weeks with posts.`),
  );
}

// Each row is [role, user, posts].
function driversCard({ hashtag, drivers: rows, totals: [[posts, users, reposts, effective]] }) {
  const title = "Who drives it", [posters, reposted] = ["poster", "reposted"].map((role) => rows.filter((row) => row[0] === role));
  const people = (shown, who, what, total) =>
    table(shown, [who, ([, user]) => userLink(user), "text"], [what, ([role, user, count]) => (role === "poster" ? postsOf({ hashtag, user }, number(count)) : number(count)), "number"], ["Share", ([, , count]) => percent(count / total), "number"]);
  return card(
    title,
    lead(userLink(posters[0][1]), ` made ${percent(posters[0][2] / posts)} of its posts. `, users > 1 && `Its ${number(users)} users are as concentrated as ${number(Math.round(effective))} who all posted equally.`),
    people(posters, "Main posters", "Posts", posts),
    cutNote(posters.length, users, "drivers", { hashtag }, "hashtag_drivers"),
    reposted.length > 0 && people(reposted, "Most reposted authors", "Reposts", reposts),
  );
}
