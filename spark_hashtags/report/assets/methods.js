// A paragraph for a paper, from the settings that the shown results were really made with.

const ALVARI = "Alvari, H. “Exploiting Consistency Theory for Modeling Twitter Hashtag Adoption”.";
const WANG = "Wang et al. (2018). Complexity, article 7371209. doi:10.1155/2018/7371209.";
const utcMoment = (time) => `${iso(time).slice(0, 16).replace("T", " ")} UTC`;

// Each job's sentences, from its settings.
const METHOD_SENTENCES = {
  trends: ({ group_by: by }) =>
    `A hashtag's weekly trend score was the signed root of the Poisson likelihood ratio between its share of the week's active users and its share in the eight weeks before, and ${DATA.trends.spike} or more counted as a spike. ${by ? `Users were grouped by ${by}. ` : ""}` +
    (DATA.trends.influence.tested ? `${counted(DATA.trends.influence.tested, "hashtag")} were tested for social influence by shuffling adoption times, at a false discovery rate of ${DATA.trends.level}.` : ""),
  alerts: ({ floor, factor }) =>
    `A hashtag surged when its distinct users in 24 hours reached ${factor} times its daily mean in the week before, and at least ${floor ?? "20, or a fifth of the square root of the daily posts with a hashtag if that was more"}. ` +
    "It was marked as staged if at least 10 accounts, and 60% of its accounts, began within 30 minutes, and they also posted very often, copied one text, declared themselves bots, had been opened in one week, or had been in an earlier such rush.",
  networks() {
    const { within, weeks, topics, communities, coordination } = DATA.networks;
    return `Leiden clustering${weeks ? ` of the last ${counted(weeks, "week")}` : ""} gave ${counted(topics.count, "topic")} of hashtags and ${number(communities.count)} communit${communities.count === 1 ? "y" : "ies"} of users. ` +
      `Pairs of accounts that acted on the same item within ${duration(within)} were tested against their own activity and the item's popularity; ${counted(coordination.accounts, "account")} remained at a false discovery rate of ${DATA.methods.coordination_level}.`;
  },
  "train-hcwmf": ({ bin, horizon, rank }) =>
    `Who would post a hashtag was forecast in bins of ${bin}${horizon ? ` for ${counted(horizon, "bin")} ahead` : ""}, by hCWMF (Alvari) at rank ${rank} and by a discrete-time hazard model.`,
  outlook: () => "Each hashtag's users in the coming weeks were forecast by boosted trees that were trained on the archive's own past.",
  dimensions: () => "Users and hashtags were given weekly scores from 0 to 1 on interior dimensions that follow the description of Wang et al. (2018), with the software's own formulas and word lists.",
  recommend: () => `Hashtags were recommended by the model “${DATA.users.model}”, for the ${DATA.users.days} days after the cutoff.`,
};

function methodsText() {
  const { load, methods } = DATA, { read } = load;
  const corpus = [
    `We analysed ${counted(load.posts, `${load.synthetic ? "synthetic " : ""}post`)} by ${counted(load.users, "account")}, from ${utcMoment(load.first)} to ${utcMoment(load.last)}, with spark-hashtags ${methods.versions.join(" and ") || DATA.version}.`,
    DATA.subset && `They were the posts of a larger archive where ${DATA.subset}.`,
    read.records > 0 && `Of ${counted(read.records, "record")} in ${counted(read.files, "file")}, ${number(read.duplicates)} were duplicates and ${number(read.rejects)} could not be used${load.later ? `; ${counted(load.later, "later post")} were left out` : ""}.`,
    `Hashtags were NFKC-normalised and case-folded, and counted once a post; ${counted(load.tagged, "post")} had any, and there were ${number(load.hashtags)} different ones. Weeks ran from Monday in UTC.`,
  ];
  const jobs = Object.keys(METHOD_SENTENCES).filter((job) => methods.settings[job]), cutoffs = distinct(jobs.map((job) => DATA.cutoffs[job]));
  const used = cutoffs.map((cutoff) => {
    const own = jobs.filter((job) => DATA.cutoffs[job] === cutoff);
    return cutoff !== DATA.as_of && `${own.length === jobs.length ? "These analyses" : `The jobs ${own.join(", ")}`} used only the posts before ${utcMoment(cutoff)}.`;
  });
  return [...corpus, ...jobs.map((job) => METHOD_SENTENCES[job](methods.settings[job]).trim()), ...used].filter(Boolean).join(" ");
}

function methodsPage() {
  const text = methodsText(), rows = Object.entries(DATA.methods.settings).flatMap(([job, values]) => Object.entries(values).map(([name, value]) => [job, name, value]));
  const shown = (value) => (value == null ? "not set" : typeof value === "boolean" ? (value ? "yes" : "no") : typeof value === "object" ? JSON.stringify(value) : String(value));
  return [
    heading("Methods"),
    cards(card(
      "A paragraph for a paper",
      lead("It states what was run on this warehouse. Cut what you did not use, and add how the posts were collected."),
      el("p", { class: "paragraph", id: "paragraph" }, text),
      el("h3", {}, "References"),
      [ALVARI, WANG].map((source) => el("p", {}, source)),
      el("div", { class: "tools" }, saveButton("txt", "paragraph", () => `${[text, ALVARI, WANG].join("\n\n")}\n`)),
    )),
    rows.length > 0 && cards(card(
      "Every setting",
      lead("These are the settings of the runs that the pages show."),
      table(rows, ["Job", ([job]) => job], ["Setting", ([, name]) => name, "text"], ["Value", ([, , value]) => theirs(shown(value)), "text"]),
    )),
  ];
}
