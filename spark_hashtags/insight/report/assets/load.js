const JOBS = {
  outlook: "The coming weeks",
  "train-hcwmf": "Forecasts",
  dimensions: "Weekly profiles",
  recommend: "Recommendations",
  evaluate: "Backtests and studies",
};

function loadPage() {
  const { load } = DATA;
  const unit = { [HOUR]: "hour", [DAY]: "day", [WEEK]: "week" }[load.step];
  const column = (index) => load.bins.map((bin) => [bin[0], bin[index]]);
  const shade = load.step === HOUR ? [] : load.partial.map(({ week }) => [week - load.step / 2, week + WEEK - load.step / 2]);
  const options = { x: load.step === HOUR ? "time" : "date", shade };
  return [
    el("h1", {}, "Can I trust this load?"),
    facts(
      ["Posts", number(load.posts)],
      ["Users", number(load.users)],
      ["Hashtags", number(load.hashtags)],
      ["Posts with a hashtag", percent(load.tagged / load.posts)],
      ["First post", localDate(load.first)],
      ["Last post", localDate(load.last)],
    ),
    cards(
      card(
        `Posts each ${unit}`,
        note(shade.length ? "Shaded weeks are only partly covered." : "A dip to zero may be a gap in collection."),
        lineChart([{ name: "posts", points: column(1) }], options),
      ),
      card(
        "Who is observed",
        note("Where more users are observed, more posts do not mean more activity."),
        lineChart([{ name: "users whose record has started", points: column(3) }, { name: `users who posted that ${unit}`, points: column(2) }], options),
      ),
    ),
    cards(filesCard(load), coverageCard(load)),
    cards(
      card(
        "What has been run",
        table(
          Object.entries(JOBS),
          ["Results", ([, title]) => title],
          ["Made from the posts before", ([job]) => (DATA.cutoffs[job] == null ? notRun(job) : moment(DATA.cutoffs[job]))],
        ),
        DATA.profile_notes.length > 0 && [el("h3", {}, "About the profiles"), DATA.profile_notes.map((line) => note(line))],
      ),
    ),
  ];
}

function filesCard({ read, odd_files: odd, reject_reasons: reasons }) {
  const kinds = [["posts", "Posts"], ["duplicates", "Duplicates"], ["notices", "Notices, such as deletions"], ["rejects", "Rejected"]];
  return card(
    "Every record accounted for",
    note(`${counted(read.records, "record")} in ${counted(read.files, "file")}, including any after the cutoff.`),
    table(
      kinds,
      ["Records", ([, title]) => title],
      ["", ([kind]) => track(kind === "rejects" ? 1 : 0, ["bar", 0, read[kind] / (read.records || 1)]), "wide"],
      ["Count", ([kind]) => number(read[kind]), "number"],
    ),
    reasons.length > 0 && [
      el("h3", {}, "Why records were rejected"),
      table(reasons, ["Reason", (row) => row.reason, "text"], ["Count", (row) => number(row.count), "number"]),
    ],
    odd.length > 0 && [
      el("h3", {}, `${counted(read.odd, "file")} to look at`),
      table(
        odd,
        ["File", (row) => [el("bdi", {}, row.name), aside(row.notes)], "text"],
        ["Status", (row) => row.status],
        ["Rejects", (row) => number(row.rejects), "number"],
      ),
      read.odd > odd.length && note("The table ", code("source_files"), " has the rest."),
    ],
  );
}

function coverageCard({ partial }) {
  const shown = partial.slice(-12).reverse();
  return card(
    "Partial weeks",
    note(partial.length ? "Their counts are low. A gap is a day with almost no posts: a break in collection or, in a thin archive, a holiday." : "None: every week is covered."),
    partial.length > 0 &&
      table(shown, ["Week of", (row) => utcDate(row.week)], ["Why", (row) => row.reason], ["Days covered", (row) => fixed(row.days, 1), "number"]),
    partial.length > shown.length && note(`And ${counted(partial.length - shown.length, "earlier week")}.`),
  );
}
