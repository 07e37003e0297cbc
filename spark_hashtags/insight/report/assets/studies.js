// A view picks a study's figures by metric, and puts `x` on the axis; without one, it ranks the models.
// Whatever else tells its figures apart becomes a menu, which starts at the value in `start`.
const STUDIES = {
  ranking: {
    title: "Which hashtags will a user post?",
    about: "Lists over all hashtags, against the next four weeks. The baselines are bll (own use, weighted by recency) and the popularity rules.",
    views: [
      { title: "Any hashtag", only: { scope: "any" }, start: { metric: "ndcg@10", cutoff: "all" } },
      { title: "Hashtags new to the user", only: { scope: "new" }, start: { metric: "ndcg@10", cutoff: "all" } },
    ],
  },
};

const PAPERS = [];

function modelsPage() {
  const ofPapers = PAPERS.flatMap((paper) => paper.studies);
  const names = distinct([...Object.keys(STUDIES), ...Object.keys(DATA.studies)]).filter((name) => !ofPapers.includes(name));
  return [el("h1", {}, "Do the models beat simple rules?"), names.map(studySection)];
}

function papersPage() {
  return PAPERS.map(({ title, source, studies }) => [el("h1", {}, title), note(source), studies.map(studySection)]);
}

function studySection(name) {
  const { title = name, about, views = [{ title: "Figures" }] } = STUDIES[name] ?? {};
  const figures = DATA.studies[name];
  if (!figures) return cards(card(title, notRun("evaluate", `--study ${name}`)));
  return [
    el("h2", { class: "study" }, title),
    note(about, ` Study ${name}, trained on the posts before ${moment(figures[0].as_of)}. Ranges are 95% intervals.`),
    cards(views.map((view) => viewCard(view, figures))),
  ];
}

// A figure's labels, with hit@7 as the metric hit@N at N = 7 where the view runs along N.
function labelsOf({ model, scope, hashtag, metric, setting }, view) {
  const depth = view.x === "N" && metric.match(/^(.*@)(\d+)$/);
  return { model, metric: depth ? `${depth[1]}N` : metric, scope, hashtag, ...setting, ...(depth && { N: depth[2] }) };
}

function viewCard(view, figures) {
  const lines = view.lines ?? "model";
  const passes = (labels) => Object.entries(view.only ?? {}).every(([key, test]) => (test instanceof RegExp ? test.test(labels[key]) : labels[key] === test));
  const rows = figures.map((figure) => ({ ...figure, labels: labelsOf(figure, view) })).filter(({ labels }) => passes(labels) && (!view.x || labels[view.x] != null));
  if (!rows.length) return null;
  const keys = distinct(rows.flatMap(({ labels }) => Object.keys(labels))).filter((key) => key !== lines && key !== view.x);
  const chosen = { ...view.start }, body = el("div");

  function draw() {
    let left = rows;
    const menus = keys.map((key) => {
      const values = distinct(left.map(({ labels }) => labels[key] ?? null));
      values.sort((a, b) => String(a ?? "").localeCompare(b ?? "", "en", { numeric: true }));
      const value = values.includes(chosen[key]) ? chosen[key] : values[0];
      left = left.filter(({ labels }) => (labels[key] ?? null) === value);
      const change = (picked) => { chosen[key] = picked; draw(); };
      return values.length > 1 && choice(words(key), values.map((one) => [one, one ?? "all"]), value, change);
    });
    const picture = view.x ? curves(left, lines, view) : intervals(left, lines);
    body.replaceChildren(el("div", { class: "controls" }, menus), el("div", {}, picture));
  }
  draw();
  return card(view.title, view.note && note(view.note), body);
}

function curves(rows, lines, view) {
  const names = distinct(rows.map(({ labels }) => labels[lines]));
  const series = names.map((name) => ({
    name,
    points: rows
      .filter(({ labels }) => labels[lines] === name)
      .map(({ labels, value, low, high }) => [Number(labels[view.x]), value, low, high])
      .sort((a, b) => a[0] - b[0]),
  }));
  return lineChart(series, { x: "number", xTitle: view.xTitle ?? words(view.x), marks: true, height: 260 });
}

function intervals(rows, lines) {
  const ends = rows.flatMap(({ value, low, high }) => [value, low ?? value, high ?? value]);
  const least = Math.min(0, ...ends), span = Math.max(0, ...ends) - least || 1;
  const at = (value) => (value - least) / span;
  const marks = ({ value, low, high }) => track(0, least < 0 && ["tick", at(0)], low != null && ["whisker", at(low), at(high)], ["dot", at(value)]);
  return table(
    [...rows].sort((a, b) => b.value - a.value),
    [words(lines), ({ labels }) => labels[lines]],
    ["", marks, "wide"],
    [rows[0].labels.metric, (row) => [number(row.value), row.low != null && aside(`${number(row.low)} to ${number(row.high)}`)], "number"],
  );
}
