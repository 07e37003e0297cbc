const JOBS = {
  trends: "Trends and groups",
  alerts: "Alerts and surges",
  outlook: "The coming weeks",
  "train-hcwmf": "Forecasts",
  networks: "Topics, communities and coordination",
  dimensions: "Weekly profiles",
  recommend: "Recommendations",
  evaluate: "Backtests and studies",
};
const STEPS = { [HOUR]: "hour", [DAY]: "day", [WEEK]: "week" };

function loadPage() {
  const { load } = DATA;
  return [
    heading("Can I trust this load?"),
    lead(
      `The report rests on the ${counted(load.posts, "post")} from before ${moment(DATA.as_of)}, which is its cutoff. `,
      load.later ? `The warehouse holds ${counted(load.later, "later post")}, which it does not show.` : "The warehouse holds no later post.",
    ),
    facts(["Users", number(load.users)], ["Hashtags", number(load.hashtags)], ["Posts with a hashtag", percent(load.tagged / load.posts)], ["First post", localDate(load.first)], ["Last post", localDate(load.last)]),
    cards(warningsCard(load)),
    cards(volumeCard(load), observedCard(load)),
    cards(recordsCard(load), coverageCard(load)),
    cards(languagesCard(load), listsCard(load)),
    load.read.files > 0 && cards(columnsCard(load), load.read.odd > 0 && oddFilesCard(load)),
    cards(jobsCard()),
  ];
}

// What `ingest` warned of, as far as the tables record it.
function warningsCard({ read, notes, later_than_today: future }) {
  const warnings = [
    ...notes.map((row) => [`In ${counted(row.count, "file")}: `, theirs(row.note), "."]),
    read.cut_posts > 0 && `The files hold only the start of ${counted(read.cut_posts, "post")}, whose last hashtags may be lost.`,
    read.rejects > 0 && `${counted(read.rejects, "record")} could not be used.`,
    future > 0 && `The warehouse holds ${counted(future, "post")} dated after the day of its reading.`,
  ].filter(Boolean);
  if (!warnings.length) return null;
  return card("Warnings from reading the files", warnings.map((warning) => absent(warning)), notes.length >= TOP && note("These are the commonest."));
}

function volumeOptions(load, yTitle) {
  const shade = load.step === HOUR ? [] : load.partial.map(({ week }) => [week - load.step / 2, week + WEEK - load.step / 2]);
  return { x: load.step === HOUR ? "time" : "date", shade, yTitle };
}

const binColumn = (load, index) => load.bins.map((bin) => [bin[0], bin[index]]);

function volumeCard(load) {
  const unit = STEPS[load.step], peak = load.bins.reduce((a, b) => (b[1] > a[1] ? b : a)), options = volumeOptions(load, "posts");
  return card(
    `Posts each ${unit}`,
    lead(`The busiest ${unit} had ${counted(peak[1], "post")}, and began ${load.step === HOUR ? `at ${moment(peak[0])}` : `on ${utcDate(peak[0])}`}.`),
    lineChart([{ name: "posts", points: binColumn(load, 1) }], options),
    note(options.shade.length ? "Shaded weeks are only partly covered." : "A dip to zero may be a gap in collection.", load.all_bins > load.bins.length && ` These are the last ${number(load.bins.length)} of ${counted(load.all_bins, unit)}.`),
  );
}

function observedCard(load) {
  const half = load.bins[Math.floor((load.bins.length - 1) / 2)];
  return card(
    "Who is observed",
    lead(`Halfway through the archive, ${percent(half[3] / load.users)} of its users had made their first post.`),
    lineChart([{ name: "have posted by then", points: binColumn(load, 3) }, { name: `posted in that ${STEPS[load.step]}`, points: binColumn(load, 2) }], volumeOptions(load, "users")),
    note("Where more users come into view, more posts do not mean more activity."),
  );
}

function recordsCard({ read, reject_reasons: reasons }) {
  const title = "Every record accounted for";
  if (!read.files) return card(title, absent(DATA.subset ? "A subset reads no files. Its parent's report accounts for them." : "No file is on record."));
  const kinds = [["posts", "Posts"], ["duplicates", "Duplicates of a post"], ["notices", "Notices, such as deletions"], ["rejects", "Rejected"]];
  return card(
    title,
    lead(`Of ${counted(read.records, "record")} in ${counted(read.files, "file")}, ${read.rejects ? number(read.rejects) : "none"} had to be rejected.`),
    table(kinds, ["Records", ([, name]) => name], ["Share", ([kind]) => bar(read[kind] / (read.records || 1), kind === "rejects" ? 1 : 0), "wide"], ["Count", ([kind]) => number(read[kind]), "number"]),
    reasons.length > 0 && table(reasons, ["Why records were rejected", (row) => row.reason, "text"], ["Count", (row) => number(row.count), "number"]),
    note("These counts include the posts after the cutoff."),
  );
}

function oddFilesCard({ read, odd_files: odd }) {
  return card(
    "Files to look at",
    lead(`${counted(read.odd, "file")} had a note or a reject, or could not be read in full.`),
    table(odd, ["File", (row) => [theirs(row.name), aside(row.notes)], "text"], ["Status", (row) => row.status], ["Rejects", (row) => number(row.rejects), "number"]),
    cutNote(odd.length, read.odd, "files", {}, "source_files"),
  );
}

function columnsCard({ formats, layouts }) {
  return card(
    "Formats and columns",
    lead("The files were read as ", listed(formats.map((row) => `${row.format} (${number(row.count)})`)), "."),
    layouts.length > 0 && table(layouts, ["Which column became which field", (row) => theirs(row.layout), "text"], ["Files", (row) => number(row.count), "number"]),
  );
}

function languagesCard({ languages, posts }) {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const name = ({ language }) => (language == null ? "unknown" : /^[a-z]{2,3}$/.test(language) ? names.of(language) : language);
  return card(
    "Languages",
    lead(`The language of ${percent(languages[0].count / posts)} of the posts is ${name(languages[0])}.`),
    table(languages, ["Language", name], ["Share", (row) => bar(row.count / posts), "wide"], ["Posts", (row) => (row.language ? postsOf({ language: row.language }, number(row.count)) : number(row.count)), "number"]),
    languages.length >= TOP && cutNote(TOP, null, "languages", {}, "posts"),
    note("It is the one that the file states, or else a guess from the text. Text scores need a word list for it."),
  );
}

function listsCard({ listed: named, followed, users }) {
  const matched = (list) => `${number(list.matched)} of its ${counted(list.accounts, "account")} (${percent(list.matched / list.accounts)})`;
  return card(
    "The lists of users and follows",
    lead(named.accounts ? `The users file matches an author for ${matched(named)}, and lacks ${counted(users - named.matched, "author")}.` : "No users file was given."),
    lead(followed.accounts ? `The follow list matches an author for ${matched(followed)}.` : "No follow list was given, so ties come from reposts, replies and mentions."),
    named.accounts + followed.accounts > 0 && note("A low rate often means that a list has handles where the posts have only ids, or the reverse."),
  );
}

function coverageCard({ partial }) {
  const shown = partial.slice(-12).reverse();
  if (!partial.length) return card("Partial weeks", lead("Every week is covered."));
  return card(
    "Partial weeks",
    lead(`The archive has ${counted(partial.length, "week")} that it covers only in part, where counts are too low.`),
    table(shown, ["Week of", (row) => utcDate(row.week)], ["Why", (row) => row.reason], ["Days covered", (row) => fixed(row.days, 1), "number"]),
    note("A gap is a day with almost no posts: a break in collection or, in a thin archive, a holiday.", partial.length > shown.length && " These are the latest."),
  );
}

function jobsCard() {
  const jobs = Object.entries(JOBS), done = jobs.filter(([job]) => DATA.cutoffs[job] != null).length;
  return card(
    "What has been run",
    lead(`${done} of the ${jobs.length} jobs have results here.`),
    table(jobs, ["Results", ([, title]) => title], ["Made from the posts before", ([job]) => (DATA.cutoffs[job] == null ? notRun(job) : moment(DATA.cutoffs[job])), "text"]),
    DATA.profile_notes.length > 0 && [el("h3", {}, "About the profiles"), DATA.profile_notes.map((line) => note(line))],
  );
}
