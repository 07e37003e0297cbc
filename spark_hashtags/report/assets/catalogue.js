// How each study is drawn. A figure's labels are its model, metric, scope, hashtag and settings. In a view:
//   only    picks figures by their labels           lines   the labels that name a line or row (default: model)
//   x       the label on the axis, or else rows     ignore  labels that tell nothing apart here
//   start   where the menus start; every other label that varies is a menu
//   shared  menus that do not apply to figures without that label
//   band    the label of a reliability chart's bands     byName  rows are not rivals, and are in order of name
//   answer  the function of verdicts.js that words the answer, if it is not which model wins

const RULES = /^(bll|.*-popularity|average-adoption|random|past-count|habit-rhythm|last-.*|share-.*|mastodon-trend|recent-median|a-year-ago|most-active|similarity-to-adopters|always-.*|all-.*)$/;

// The first that matches a model.
const MODELS = [
  [/^ranker$/, "learns from this archive what people go on to post"],
  [/^hazard$/, "expects each post to raise the odds of more"],
  [/^(reach|alerts)$/, "learns from all of this archive's hashtags"],
  [/^last-period$/, "expects a share of the last day's users"],
  [/^last-hours$/, "expects a share of the last day's users, and more of the last hours'"],
  [/^share-of-bar$/, "warns at a fixed share of a surge's users"],
  [/^share-and-pace$/, "warns by the users of the last day and hour"],
  [/^mastodon-trend$/, "warns by Mastodon's trend score"],
  [/^outlook$/, "learns from weekly counts and the calendar"],
  [/^hcwmf$/, "factorises the table of users by hours, and expects past users to return"],
  [/^wmf$/, "factorises the table of users by hours"],
  [/^(arma|markov)$/, "follows each user's own hours alone"],
  [/^knn-(user|hashtag)-/, "finds neighbours by their weekly profiles"],
  [/^(tifu-)?knn/, "finds neighbours by who posted what"],
  [/^ease$/, "learns which hashtags the same users post"],
  [/^(svd|als)/, "factorises the table of users by hashtags"],
  [/^mtlt$/, "counts a user's contacts who have posted a hashtag"],
  [/^integrated$/, "mixes neighbours by profile with a user's contacts"],
  [/^bll$/, "ranks a user's own hashtags by how often and how lately they were posted"],
  [/-popularity$/, "gives everyone the most widely used hashtags"],
  [/^past-count$/, "picks those who have posted most"],
  [/^habit-rhythm$/, "picks those who have posted most, at the usual hours"],
  [/^last-(cycle|week)$/, "expects the last day or week again"],
  [/^recent-median$/, "expects a typical recent week"],
  [/^a-year-ago$/, "expects the same week of last year again"],
  [/^similarity-to-adopters$/, "picks the users most like those who have posted it"],
  [/^most-active$/, "picks the busiest users"],
  [/^always-1$/, "says that everyone posts in every hour"],
];

// The first that matches a metric. `better` is 1 if higher is, -1 if lower is, and 0 if neither.
const MEASURES = [
  { is: /^error added$/, better: -1, means: "It is the change that each family brings, and one whose interval lies below 0 is a gain." },
  { is: / (gain|minus|added)/, better: 1, means: "It is a difference, and one whose interval lies above 0 is a gain." },
  { is: /^ndcg/, better: 1, means: "nDCG@10 is 1 if a user's first ten are all that they went on to post, and 0 if none is. Higher is better." },
  { is: /^recall/, better: 1, means: "Recall@20 is the share of a user's hashtags that were among the first twenty. Higher is better." },
  { is: /^mrr/, better: 1, means: "MRR is the mean of one over the place of the first right hashtag. Higher is better." },
  { is: /^coverage/, better: 0, means: "Coverage is the share of all hashtags that are in anyone's first ten." },
  { is: /^(average_precision|risers)$/, name: "average precision", better: 1, means: "Average precision is 1 if all that happened was ranked first. Higher is better." },
  { is: /^precision@/, better: 1, means: "Precision is the share of the picks that were right. Higher is better." },
  { is: /^hit@/, better: 1, means: "The hit rate is how often the right hashtag was among so many first picks. Higher is better." },
  { is: /^head_start$/, better: 1, means: "Head start is the share of its bar that the mean surge still lacked at its warning, and 0 without one. Higher is better." },
  { is: /^auc$/, better: 1, means: "AUC is how often a post is ranked above a silence, so chance gives 0.5. Higher is better." },
  { is: /^log_loss/, better: -1, means: "Log loss punishes confident mistakes. Lower is better." },
  { is: /^rmse/, name: "RMSE", better: -1, means: "RMSE is the root of the mean squared error. Lower is better." },
  { is: /error$/, name: "error", better: -1, means: "Lower is better." },
  { is: /_holds$/, better: 1, ideal: 0.8, means: "It is how often the range held, and should be 0.8." },
  { is: /_over_seen$/, better: 1, ideal: 1, means: "It is the forecast over what happened, and should be 1." },
  { is: /^jaccard$/, name: "overlap", better: 0, means: "The overlap is the Jaccard index: the neighbours in both sets, over those in either." },
  { is: /^(t|p|difference|users)$/, better: 0 },
];

const reliabilityView = (title, band, only, start) => ({ title, band, only: { metric: /^(predicted|observed|forecast_rate|seen_rate)$/, ...only }, lines: [band, "metric"], start });
const listView = (title, scope) => ({ title, only: { scope, metric: /@/ }, start: { metric: "ndcg@10", cutoff: "all" } });

const hitCurves = (title, model) => ({ title, x: "N", only: { metric: "hit@N", model } });
const hiddenCells = (title, metric, note) => ({
  title,
  note,
  x: "hidden_percent",
  xTitle: "the percentage hidden",
  only: { metric, varied: "hidden" },
  lines: ["model", "g_from"],
  ignore: ["rank"],
  shared: ["mu"],
  start: { mu: "10" },
});

const STUDIES = {
  ranking: {
    cases: "users",
    title: "Which hashtags will a user post?",
    about: "Each user's list of hashtags is compared with what they posted in the next four weeks.",
    views: [
      listView("Any hashtag", "any"),
      listView("Hashtags new to the user", "new"),
      reliabilityView("Can the ranker's chances be believed?", "probability", {}),
    ],
  },
  forecast: {
    cases: "cases of posting",
    title: "Who will post a hashtag again, and when?",
    about: "Earlier forecasts are compared with what followed.",
    views: [
      { title: "Who posts when", only: { metric: /^(average_precision|log_loss)$/ }, start: { origin: "all" } },
      { title: "Error in the number of posters", note: "The error is the mean miss in one step of time.", only: { metric: "posters_error" }, start: { origin: "all" }, cases: "forecasts" },
      reliabilityView("Can the chances be believed?", "band", {}, { model: "hazard" }),
    ],
  },
  reach: {
    cases: "forecasts",
    title: "How many will post a hashtag in the hours ahead?",
    about: "Forecasts from many earlier hours are compared with the distinct posters who followed.",
    views: [{ title: "Error over the posters seen", note: "The error is the sum of the misses over the posters seen, so forecasting nobody gives 1.", only: { metric: "error" }, start: { origins: "all" } }],
  },
  alerts: {
    cases: "surges",
    title: "Do warnings come early, and come true?",
    about: "The warnings are compared with rules that raise no more false ones, each at its best threshold in hindsight.",
    views: [
      { title: "Head start", only: { metric: "head_start" } },
      { ...reliabilityView("Can the chances be believed?", "band", {}), cases: "warnings" },
    ],
  },
  outlook: {
    cases: "hashtag weeks",
    title: "Which hashtags will be big next week?",
    about: "The outlook's first week is compared with what followed.",
    views: [
      { title: "Error over the users seen", note: "The error is the sum of the misses over the users seen, so forecasting nobody gives 1.", only: { metric: "error" } },
      { title: "Average precision in finding the risers", only: { metric: "risers" }, cases: "rises" },
      { title: "Can it be believed?", note: "The ranges should hold 80% of the time, and the ratio should be 1.", only: { metric: /_(holds|seen)$/ }, lines: ["metric"], byName: true, answer: outlookCheckVerdict },
    ],
  },
  "outlook-ablation": {
    title: "What does the outlook learn from?",
    about: "Families of features are added in turn: counts, calendar, adopters and dimensions.",
    views: [{ title: "Each step", lines: ["family"], start: { metric: "error added" }, answer: familiesVerdict }],
  },
  audience: {
    cases: "hashtags",
    title: "Who will take up a hashtag?",
    about: "The users who were picked for each hashtag are compared with those who took it up in the next four weeks.",
    views: [
      { title: "Share who took it up", only: { metric: /^precision@\d+$/ } },
      reliabilityView("Can the chances be believed?", "probability", {}),
    ],
  },
  ablation: {
    title: "What helps, once recency is known?",
    about: "A family of features helps if its interval lies above zero.",
    views: [
      { title: "The recommender", only: { model: "ranker" }, lines: ["family"], start: { metric: "ndcg@10 gain" }, cases: "users", answer: familiesVerdict },
      { title: "The forecaster", only: { model: "hazard" }, lines: ["metric"], byName: true, answer: factorsVerdict },
    ],
  },
  hcwmf: {
    cases: "hidden cells",
    title: "Predicting hidden cells",
    about: "A cell is one user in one hour: a one if they posted, or else a zero. Some are hidden, and then predicted. The paper reports an RMSE of 0.07 to 0.13 on hidden ones. A model “with the leak” is built from all cells, which shows it where the ones are, so no verdict counts it.",
    views: [
      hiddenCells("RMSE on the hidden ones", "rmse_ones", "This is the paper's measure."),
      hiddenCells("RMSE on as many hidden zeros", "rmse_zeros", "The paper's measure leaves these out."),
      {
        title: "The number of factors",
        x: "rank",
        only: { hidden_percent: "30" },
        lines: ["model", "g_from"],
        ignore: ["varied"],
        shared: ["mu"],
        start: { metric: "rmse_ones", mu: "10" },
      },
      hiddenCells("Telling ones from zeros", "auc"),
    ],
  },
  consistency: {
    cases: "users",
    title: "Are users consistent?",
    about: "The hashtags that a user repeated are compared with those shared with a random other user. In the shuffled archive nobody has habits.",
    views: [
      { title: "Hashtags for each user", only: { metric: /^(repeated|shared)$/ }, lines: ["model", "metric"], byName: true, answer: repeatsVerdict },
      { title: "The one-sided t-test", note: "A large t, and so a small p, means that users repeat more than they share.", only: { metric: /^(t|p|difference)$/ }, start: { metric: "t" } },
    ],
  },
  "hit-rate": {
    cases: "users",
    title: "hit@N",
    about: "This counts how often a user's most used test hashtag is in the first N, among up to 1,000 random others. The paper's best at 20 is integrated, with 0.452.",
    views: [
      hitCurves("Interior against exterior neighbours", /^(knn-(user|hashtag)(-dwt)?|top-popularity|average-adoption)$/),
      hitCurves("The integrated model and its parts", /^(integrated|mtlt|knn-hashtag-dwt|bll|recent-popularity|random)$/),
      hitCurves("The four patterns of users", /^knn-user-/),
      hitCurves("The four patterns of hashtags", /^knn-hashtag-/),
      hitCurves("Latent factors", /^svd/),
      { title: "All models", only: { metric: /^hit@/ }, start: { metric: "hit@20" } },
    ],
  },
  horizon: {
    cases: "users",
    title: "How long does a model last?",
    about: "This is hit@20 in each month after training. In the paper the tail decays and the head does not.",
    views: [
      { title: "The short head", x: "month", only: { part: "head" } },
      { title: "The long tail", x: "month", only: { part: "tail" } },
    ],
  },
  overlap: {
    title: "Are interior and exterior neighbours the same?",
    about: "Interior neighbours have similar weekly profiles, and exterior ones have similar use of hashtags. The paper finds an overlap of 5.5% for users and 0.7% for hashtags. Shuffled neighbours show what chance gives.",
    views: [
      { title: "Among the top users of a dimension", x: "top_percent", xTitle: "the top percentage", only: { model: /^knn-user-/, dimension: /^(?!all$)/ }, cases: "users", answer: overlapVerdict },
      { title: "Among the top hashtags of a dimension", x: "top_percent", xTitle: "the top percentage", only: { model: /^knn-hashtag-/, dimension: /^(?!all$)/ }, cases: "hashtags", answer: overlapVerdict },
      { title: "Over everyone", only: { dimension: "all" }, answer: overlapVerdict },
    ],
  },
};

const PAPERS = [
  {
    title: "Consistency and hCWMF",
    source: "Alvari, “Exploiting Consistency Theory for Modeling Twitter Hashtag Adoption”. Its hourly and cumulative curves are on each hashtag's page.",
    studies: ["hcwmf", "consistency"],
  },
  {
    title: "Interior dimensions",
    source: "Wang et al., Complexity, 2018. Its data is not public, so compare orderings and not values.",
    studies: ["hit-rate", "horizon", "overlap"],
  },
];
