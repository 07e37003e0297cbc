// What is happening, by the newest posts. The page renews itself while it is open.

const ALERT_COLOURS = { rising: 0, surge: 1, staged: 6 };
const alertBadge = (row) => badge(row.kind === "rising" ? `rising, ${percent(row.probability)}` : row.kind, ALERT_COLOURS[row.kind]);
const surgePeriod = (row) => ({ since: iso(row.started_at), until: row.ended_at && iso(row.ended_at + 1) });

function nowPage(_, sent) {
  const age = Date.now() / 1000 - sent.last;
  return [
    heading("What is happening now?"),
    lead(
      `The newest post is from ${moment(sent.last)}`, age > 0 && `, ${duration(age)} ago`, ". The hour up to then had ",
      postsOf(period(sent.last + 1 - HOUR, sent.last + 1), counted(sent.hour_posts, "post")), ".",
    ),
    sent.gaps.map(([from, to]) => absent(`Nothing was collected from ${moment(from)} to ${moment(to)}.`)),
    cards(risingCard(sent), alertFeedCard(sent)),
    cards(recentSurgesCard(sent), outcomesCard(sent)),
  ];
}

function risingCard({ rising, last }) {
  const title = "Rising and busy";
  if (!rising.length) return card(title, lead("No post of the last 24 hours has a hashtag."));
  const isChecked = DATA.cutoffs.alerts != null && DATA.cutoffs.alerts >= last;
  const alerted = rising.filter((row) => row.kind), since = (seconds) => period(last + 1 - seconds, last + 1);
  return card(
    title,
    lead(alerted.length ? [hashtagLinks(alerted.slice(0, 3)), alerted.length > 1 ? " have" : " has", " had an alert in the last 24 hours."] : [isChecked && "Nothing has had an alert in the last 24 hours. ", `The busiest of the last ${rising[0].hour_users ? "hour" : "24 hours"} is `, hashtagLink(rising[0].hashtag), "."]),
    DATA.cutoffs.alerts != null && !isChecked && absent(`Alerts are known only up to ${moment(DATA.cutoffs.alerts)}. ${RUN_THIS}`, command("alerts")),
    table(
      rising,
      ["Hashtag", (row) => [hashtagLink(row.hashtag), row.kind && [" ", alertBadge(row)]], "text", { Hashtag: (row) => `#${row.hashtag}`, Alert: (row) => row.kind, Chance: (row) => row.probability }],
      ["Users, last hour", (row) => postsOf({ hashtag: row.hashtag, ...since(HOUR) }, number(row.hour_users)), "number"],
      ["Last 24 hours", (row) => postsOf({ hashtag: row.hashtag, ...since(DAY) }, number(row.day_users)), "number"],
      rising.some((row) => row.posters != null) && rangeColumn("Forecast", (row) => row.posters && Math.round(row.posters)),
    ),
    note("Those with an alert come first, and then the busiest. A forecast counts the posters of its whole horizon. ", linkWith("list", "See every hashtag of the last 24 hours.", { list: "hashtags", ...since(DAY) })),
  );
}

function alertFeedCard({ alerts, all_alerts: total }) {
  if (!alerts.length) return card("Alerts", DATA.cutoffs.alerts == null ? notRun("alerts") : lead("There has been none."));
  return card(
    "Alerts",
    lead("The latest was for ", hashtagLink(alerts[0].hashtag), `, at ${moment(alerts[0].raised_at)}.`),
    table(
      alerts,
      ["Hashtag, and why", (row) => [hashtagLink(row.hashtag), " ", alertBadge(row), aside(row.reason)], "text", { Hashtag: (row) => `#${row.hashtag}`, Kind: (row) => row.kind, Chance: (row) => row.probability, Reason: (row) => row.reason }],
      ["Raised", (row) => moment(row.raised_at), "date"],
      ["Users", (row) => postsOf({ hashtag: row.hashtag, ...period(row.raised_at - DAY, row.raised_at + 1) }, number(row.users)), "number"],
    ),
    cutNote(alerts.length, total, "alerts", {}, "alerts"),
  );
}

function recentSurgesCard({ surges, all_surges: total }) {
  if (!surges.length) return card("Surges", DATA.cutoffs.alerts == null ? notRun("alerts") : lead("There has been none."));
  return card(
    "Surges",
    lead("The latest is ", hashtagLink(surges[0].hashtag), `, with ${counted(surges[0].users, "user")}${surges[0].ended_at == null ? " so far" : ""}.`),
    table(
      surges,
      ["Hashtag, and evidence", (row) => [hashtagLink(row.hashtag), row.staged && [" ", badge("staged", 6), aside(row.evidence)]], "text", { Hashtag: (row) => `#${row.hashtag}`, Staged: (row) => row.staged, Evidence: (row) => row.evidence }],
      ["Started", (row) => moment(row.started_at), "date"],
      ["Users", (row) => linkWith("list", number(row.users), { list: "surge_users", hashtag: row.hashtag, ...period(row.raised_at, row.raised_at + 1) }), "number"],
      ["Posts", (row) => postsOf({ hashtag: row.hashtag, ...surgePeriod(row) }, number(row.posts)), "number"],
    ),
    cutNote(surges.length, total, "surges", {}, "surges"),
    surges.some((row) => row.staged) && note("Staged is evidence of acting together, not of intent. Read the posts before you name anyone."),
  );
}

function outcomesCard({ outcomes }) {
  const title = "Forecasts, and what then happened", ended = outcomes.filter((row) => row.has_ended);
  if (!outcomes.length) return card(title, notRun("train-hcwmf"));
  const held = ended.filter((row) => row.low <= row.seen && row.seen <= row.high).length;
  return card(
    title,
    lead(ended.length ? `The range held for ${held} of the ${counted(ended.length, "forecast")} here whose time is up. It should for four in five.` : "No forecast's time is up yet."),
    table(
      outcomes,
      ["Hashtag", (row) => hashtagLink(row.hashtag), "text"],
      ["Made", (row) => [moment(row.as_of), aside(`for ${duration(row.horizon_end - row.as_of)}`)], "date"],
      rangeColumn("Expected", (row) => Math.round(row.posters)),
      ["Posters", (row) => [postsOf({ hashtag: row.hashtag, ...period(row.as_of, row.horizon_end) }, number(row.seen)), !row.has_ended && aside("so far")], "number"],
    ),
    note("For each of the hashtags forecast most lately, this is its newest forecast whose time is up, or else its oldest."),
  );
}
