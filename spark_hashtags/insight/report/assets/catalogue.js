// How each study is drawn. A figure's labels are its model, metric, scope, hashtag and settings. In a view:
//   only    picks figures by their labels           lines   the labels that name a line or row (default: model)
//   x       the label on the axis, or else rows     ignore  labels that tell nothing apart here
//   start   where the menus start; every other label that varies is a menu
//   shared  menus that do not apply to figures without that label
//   band    the label of a reliability chart's bands     byName  rows are not rivals, and are in order of name

const RULES = /^(bll|.*-popularity|average-adoption|random|past-count|habit-rhythm|last-.*|recent-median|a-year-ago|most-active|similarity-to-adopters|always-.*|all-.*)$/;

// The first that matches a metric. `better` is 1 if higher is, -1 if lower is, and 0 if neither.
const MEASURES = [
  { is: / (gain|minus)/, better: 1, means: "It is a difference, and one whose interval lies above 0 is a gain." },
  { is: /^ndcg/, better: 1, means: "nDCG@10 is 1 if a user's first ten are all that they went on to post, and 0 if none is. Higher is better." },
  { is: /^recall/, better: 1, means: "Recall@20 is the share of a user's hashtags that were among the first twenty. Higher is better." },
  { is: /^mrr/, better: 1, means: "MRR is the mean of one over the place of the first right hashtag. Higher is better." },
  { is: /^coverage/, better: 0, means: "Coverage is the share of all hashtags that are in anyone's first ten." },
  { is: /^(average_precision|risers)$/, better: 1, means: "Average precision is 1 if all that happened was ranked first. Higher is better." },
  { is: /^(precision|hit)@/, better: 1, means: "Higher is better." },
  { is: /^auc$/, better: 1, means: "Higher is better." },
  { is: /^log_loss/, better: -1, means: "Log loss punishes confident mistakes. Lower is better." },
  { is: /^rmse/, better: -1, means: "RMSE is the root of the mean squared error. Lower is better." },
  { is: /error$/, better: -1, means: "Lower is better." },
  { is: /_holds$/, better: 1, ideal: 0.8, means: "It is how often the range held, and should be 0.8." },
  { is: /_over_seen$/, better: 1, ideal: 1, means: "It is the forecast over what happened, and should be 1." },
  { is: /^(t|p|difference|jaccard|users)$/, better: 0 },
];

const reliabilityView = (title, band, only, start) => ({ title, band, only: { metric: /^(predicted|observed|forecast_rate|seen_rate)$/, ...only }, lines: [band, "metric"], start });
const listView = (title, scope) => ({ title, only: { scope, metric: /@/ }, start: { metric: "ndcg@10", cutoff: "all" } });

const hitCurves = (title, model) => ({ title, x: "N", only: { metric: "hit@N", model } });
const hiddenCells = (title, metric, note) => ({
  title,
  note,
  x: "hidden_percent",
  xTitle: "percent of the ones hidden",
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
    about: "Lists over all hashtags, against the next four weeks. The simple rules are bll (own use, weighted by recency) and popularity.",
    views: [
      listView("Any hashtag", "any"),
      listView("Hashtags new to the user", "new"),
      reliabilityView("Can the ranker's chances be believed?", "probability", {}),
    ],
  },
  forecast: {
    cases: "cases of posting",
    title: "Who will post a hashtag again, and when?",
    about: "Forecasts against what followed. The simple rules are past-count (who posted most), habit-rhythm (that, at the usual hours) and last-cycle (the day before again).",
    views: [
      { title: "Who posts when", only: { metric: /^(average_precision|log_loss)$/ }, start: { origin: "all" } },
      { title: "Error in the number of posters", note: "It is the mean miss in one step of time.", only: { metric: "posters_error" }, start: { origin: "all" }, cases: "forecasts" },
      reliabilityView("Can the chances be believed?", "band", {}, { model: "hazard" }),
    ],
  },
  outlook: {
    cases: "hashtag weeks",
    title: "Which hashtags will be big next week?",
    about: "The outlook's first week against what followed. The simple rules are last-week, recent-median and a-year-ago.",
    views: [
      { title: "Error over the users seen", note: "Forecasting nobody gives 1.", only: { metric: "error" } },
      { title: "Average precision in finding the risers", only: { metric: "risers" }, cases: "rises" },
      { title: "Can it be believed?", note: "The interval should hold 0.8 of the time, and the ratio be 1.", only: { metric: /_(holds|seen)$/ }, lines: ["metric"], byName: true },
    ],
  },
  "outlook-ablation": {
    title: "What does the outlook learn from?",
    about: "The families are added in turn: counts, calendar, adopters and dimensions.",
    views: [{ title: "Each step", lines: ["family"], start: { metric: "error" } }],
  },
  audience: {
    cases: "hashtags",
    title: "Who will take up a hashtag?",
    about: "The first users of each audience, against those who took it up in the next four weeks.",
    views: [
      { title: "Share who took it up", only: { metric: /^precision@\d+$/ } },
      reliabilityView("Can the chances be believed?", "probability", {}),
    ],
  },
  ablation: {
    title: "What helps, once recency is known?",
    about: "A family of features helps if its interval lies above zero.",
    views: [
      { title: "The recommender", only: { model: "ranker" }, lines: ["family"], start: { metric: "ndcg@10 gain" } },
      { title: "The forecaster", only: { model: "hazard" }, lines: ["metric"], byName: true },
    ],
  },
  hcwmf: {
    cases: "hidden cells",
    title: "Predicting hidden cells",
    about: "The paper reports an RMSE of 0.07 to 0.13 on hidden ones. Building G from all cells is a leak: it shows where they are.",
    views: [
      hiddenCells("RMSE on the hidden ones", "rmse_ones", "The paper's measure. Always predicting 1 wins it."),
      hiddenCells("RMSE on as many hidden zeros", "rmse_zeros", "What that measure leaves out."),
      {
        title: "The number of factors",
        x: "rank",
        only: { hidden_percent: "30" },
        lines: ["model", "g_from"],
        ignore: ["varied"],
        shared: ["mu"],
        start: { metric: "rmse_ones", mu: "10" },
      },
      hiddenCells("Telling ones from zeros", "auc", "The area under the ROC curve; chance is 0.5."),
    ],
  },
  consistency: {
    cases: "users",
    title: "Are users consistent?",
    about: "Hashtags that a user repeated, against those shared with a random other user. In the shuffled archive nobody has habits.",
    views: [
      { title: "Hashtags for each user", only: { metric: /^(repeated|shared)$/ }, lines: ["model", "metric"], byName: true },
      { title: "The one-sided t-test", note: "A large t, and so a small p, means that users repeat more than they share.", only: { metric: /^(t|p|difference)$/ }, start: { metric: "t" } },
    ],
  },
  "hit-rate": {
    cases: "users",
    title: "hit@N",
    about: "How often a user's most used test hashtag is in the first N, among up to 1,000 random others. The paper's best at 20 is integrated, with 0.452.",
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
    about: "hit@20 in each month after training. In the paper the tail decays and the head does not.",
    views: [
      { title: "The short head", x: "month", only: { part: "head" } },
      { title: "The long tail", x: "month", only: { part: "tail" } },
    ],
  },
  overlap: {
    title: "Are interior and exterior neighbours the same?",
    about: "The largest Jaccard index between the two. The paper's means are 0.055 for users and 0.007 for hashtags; shuffled shows chance.",
    views: [
      { title: "Among the top users of a dimension", x: "top_percent", only: { model: /^knn-user-/, dimension: /^(?!all$)/ } },
      { title: "Among the top hashtags of a dimension", x: "top_percent", only: { model: /^knn-hashtag-/, dimension: /^(?!all$)/ } },
      { title: "Over everyone", only: { dimension: "all" } },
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
