// The cards that open the report, and the page of surges.

const NOT_INTENT = ["Staged is ", bold("evidence of acting together, not of intent:"), " a newsroom, a fan club or a scheduled chat can look the same. Read the posts before you name anyone."];

// The server has a page of its own for this, which renews itself.
function lastDayCards() {
  if (!DATA.last_day) return lead("For the last 24 hours, see ", link("now", "what is happening now"), ".");
  return cards(lastDayCard(DATA.last_day), lastAlertsCard(DATA.last_day));
}

function lastDayCard({ posts, busiest }) {
  const title = "The last 24 hours", opening = `The 24 hours to ${moment(DATA.as_of)} had ${counted(posts, "post")}`;
  if (!busiest.length) return card(title, lead(opening, posts ? ", and no hashtag with two users." : "."));
  const [first] = busiest;
  return card(
    title,
    lead(opening, ". ", hashtagLink(first.hashtag), ` had the most users: ${number(first.day_users)}, after ${number(first.earlier_users)} the day before.`),
    table(
      busiest,
      ["Users of", (row) => hashtagLink(row.hashtag), "text"],
      ["Day before", (row) => number(row.earlier_users), "number"],
      ["24 hours", (row) => number(row.day_users), "number"],
      ["Last hour", (row) => number(row.hour_users), "number"],
      busiest.some((row) => row.posters != null) && rangeColumn("Next 24 hours", (row) => row.posters),
    ),
  );
}

function lastAlertsCard({ alerts }) {
  const title = "Alerts in those hours", all = link("surges", "See all surges.");
  if (DATA.cutoffs.alerts == null) return card(title, notRun("alerts"));
  const outdated = DATA.cutoffs.alerts < DATA.as_of && absent(`Alerts are known only up to ${moment(DATA.cutoffs.alerts)}. ${RUN_THIS}`, command("alerts", UNTIL));
  if (!alerts.length) return card(title, outdated || lead("Nothing was rising, surging or marked as staged. ", all));
  return card(
    title,
    lead(`${counted(alerts[0].alerted, "hashtag")} had one. `, all),
    outdated,
    table(
      alerts,
      ["Hashtag, and why", (row) => [hashtagLink(row.hashtag), " ", alertBadge(row), aside(row.reason)], "text", { Hashtag: (row) => `#${row.hashtag}`, Kind: (row) => row.kind, Chance: (row) => row.probability, Reason: (row) => row.reason }],
      ["Raised", (row) => moment(row.raised_at), "date"],
    ),
    cutNote(alerts.length, alerts[0].alerted, "alerts", {}, "alerts"),
  );
}

function surgesPage() {
  const title = heading("What has surged, and was it staged?"), { count, staged_count: marked, latest, staged } = DATA.surges;
  if (DATA.cutoffs.alerts == null) return [title, notRun("alerts")];
  const definition = note("A hashtag surges when its users of 24 hours reach both a floor and a multiple of its usual daily users. It looks staged if most of its accounts began within 30 minutes, and they also post very often, copy one text, are bots, were opened together, or were an earlier staged crew. Such a rush is listed even under the floor.");
  if (!count) return [title, lead("No hashtag has surged."), definition];
  return [
    title,
    lead(`Of ${counted(count, "surge")}, ${marked ? number(marked) : "none"} ${marked > 1 ? "look" : "looks"} staged.`),
    definition,
    cards(latestSurgesCard(latest, count), surgeWeeksCard(DATA.surges.weeks)),
    marked > 0 && [el("h2", {}, "The staged surges with the most posts"), note(NOT_INTENT), cutNote(staged.length, marked, "staged", {}, "surges"), cards(staged.map(stagedCard))],
  ];
}

function latestSurgesCard(latest, count) {
  return card(
    "The latest",
    lead("The last to surge was ", hashtagLink(latest[0].hashtag), `, at ${moment(latest[0].raised_at)}.`),
    table(
      latest,
      ["Hashtag", (row) => [hashtagLink(row.hashtag), row.staged && [" ", badge("staged", ALERT_COLOURS.staged)]], "text", { Hashtag: (row) => `#${row.hashtag}`, Staged: (row) => row.staged }],
      ["Started", (row) => [moment(row.started_at), aside(row.ended_at == null ? "still under way" : `for ${duration(row.ended_at - row.started_at)}`)], "date"],
      ["Users", (row) => number(row.users), "number"],
      ["Usually, a day", (row) => fixed(row.usual_users, 1), "number"],
      ["Posts", (row) => postsOf({ hashtag: row.hashtag, ...surgePeriod(row) }, number(row.posts)), "number"],
    ),
    cutNote(latest.length, count, "surges", {}, "surges"),
  );
}

function surgeWeeksCard(weeks) {
  if (weeks.length < 2) return null;
  const counts = new Map(weeks.map((row) => [row[0], row])), [peak, most] = weeks.reduce((a, b) => (b[1] > a[1] ? b : a));
  const mondays = Array.from({ length: (weeks.at(-1)[0] - weeks[0][0]) / WEEK + 1 }, (_, at) => weeks[0][0] + at * WEEK);
  const line = (name, column, colour) => ({ name, colour, points: mondays.map((monday) => [monday, counts.get(monday)?.[column] ?? 0]) });
  return card(
    "By week",
    lead(`The week of ${utcDate(peak)} had the most, ${number(most)}.`, peak < DATA.load.first + WEEK && " The archive began then, so little was known of what is usual."),
    lineChart([line("all", 1, 0), ...(DATA.surges.staged_count ? [line("staged", 2, 1)] : [])], { x: "date", yTitle: "surges" }),
  );
}

function stagedCard(surge) {
  return card(
    [hashtagLink(surge.hashtag), `, ${localDate(surge.raised_at)}`],
    lead(`${counted(surge.users, "account")} wrote ${counted(surge.posts, "post")}. `, postsLink({ hashtag: surge.hashtag, ...surgePeriod(surge), order: "oldest" }, "Read them.")),
    el("p", {}, "When it was marked: ", surge.evidence),
    surge.curve.length > 1 && lineChart([{ name: "accounts", points: surge.curve, colour: 1 }], { yTitle: "accounts so far", height: 120 }),
    surge.examples.map((text) => note("“", theirs(text), "”")),
    el("div", { class: "chips" }, surge.accounts.map(userLink)),
    cutNote(surge.accounts.length, surge.users, "surge_users", { hashtag: surge.hashtag, ...period(surge.raised_at, surge.raised_at + 1) }, "surge_users"),
  );
}
