// How each study is drawn. A figure's labels are its model, metric, scope, hashtag and settings. In a view:
//   only    picks figures by their labels           lines   the labels that name a line or row (default: model)
//   x       the label on the axis, or else rows     ignore  labels that tell nothing apart here
//   start   where the menus start; every other label that varies is a menu
//   shared  menus that do not apply to figures without that label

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
    title: "Which hashtags will a user post?",
    about: "Lists over all hashtags, against the next four weeks. The simple rules are bll (own use, weighted by recency) and popularity.",
    views: [
      { title: "Any hashtag", only: { scope: "any" }, start: { metric: "ndcg@10", cutoff: "all" } },
      { title: "Hashtags new to the user", only: { scope: "new" }, start: { metric: "ndcg@10", cutoff: "all" } },
    ],
  },
  forecast: {
    title: "Who will post a hashtag again, and when?",
    about: "Forecasts against what followed. The simple rules are past-count, habit-rhythm and last-cycle.",
    views: [
      { title: "Who posts in which bin", note: "Higher precision and lower log loss are better.", only: { metric: /^(average_precision|log_loss)$/ } },
      { title: "Error in the number of posters", note: "The mean absolute error in a bin; lower is better.", only: { metric: "posters_error" } },
      {
        title: "Can the probabilities be believed?",
        note: "In each band of probability, the two rates should agree.",
        only: { metric: /_rate$/ },
        lines: ["band", "metric"],
        byName: true,
        start: { model: "hazard" },
      },
    ],
  },
  outlook: {
    title: "Which hashtags will be big next week?",
    about: "The outlook's first week against what followed. The simple rules are last-week, recent-median and a-year-ago.",
    views: [
      { title: "Error over the users seen", note: "Lower is better; forecasting nobody gives 1.", only: { metric: "error" } },
      { title: "Average precision in finding the risers", only: { metric: "risers" } },
      { title: "Can it be believed?", note: "The interval should hold 0.8 of the time, and the ratio be 1.", only: { metric: /_(holds|seen)$/ }, lines: ["metric"] },
    ],
  },
  "outlook-ablation": {
    title: "What does the outlook learn from?",
    about: "The families are added in turn: counts, calendar, adopters and dimensions.",
    views: [{ title: "Each step", lines: ["family"], start: { metric: "error" } }],
  },
  audience: {
    title: "Who will take up a hashtag?",
    about: "The first users of each audience, against those who took it up in the next four weeks.",
    views: [
      { title: "Share who took it up", only: { metric: /^precision@\d+$/ } },
      { title: "Can the probabilities be believed?", only: { metric: /^(predicted|observed)$/ }, lines: ["probability", "metric"], byName: true },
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
    title: "Are users consistent?",
    about: "Hashtags that a user repeated, against those shared with a random other user. In the shuffled archive nobody has habits.",
    views: [
      { title: "Hashtags for each user", only: { metric: /^(repeated|shared)$/ }, lines: ["model", "metric"], byName: true },
      { title: "The one-sided t-test", only: { metric: /^(t|p|difference)$/ }, start: { metric: "t" } },
    ],
  },
  "hit-rate": {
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
