// Each study's figures, as its views in catalogue.js describe them. A study that is not listed there gets one plain view.

function modelsPage() {
  const ofPapers = PAPERS.flatMap((paper) => paper.studies);
  const names = distinct([...Object.keys(STUDIES), ...Object.keys(DATA.studies)]).filter((name) => !ofPapers.includes(name));
  names.sort((a, b) => !DATA.studies[a] - !DATA.studies[b]);
  return [heading("Do the models beat simple rules?"), names.map(studySection)];
}

function papersPage() {
  return [heading("Do the papers' claims hold here?"), PAPERS.map(({ title, source, studies }) => [el("p", { class: "lead paper" }, bold(title, ". "), source), studies.map(studySection)])];
}

function studySection(name) {
  const { title = name, about, views = [{ title: "Figures" }] } = STUDIES[name] ?? {};
  const figures = DATA.studies[name], top = el("h2", { class: "study" }, title);
  if (!figures) return [top, notRun("evaluate", `--study ${name}`)];
  const cutoffs = distinct(figures.map((figure) => figure.as_of));
  return [
    top,
    note(about, ` This is the study ${name}, with its cutoff at ${moment(Math.max(...cutoffs))}. Ranges are 95% intervals.`),
    cutoffs.length > 1 && absent("Some models were last tested at an earlier cutoff, so their figures do not compare with the others': ", listed(distinct(figures.filter((one) => one.as_of < Math.max(...cutoffs)).map((one) => one.model))), "."),
    figures.some(({ metric, value }) => metric === "control_fails" && value) &&
      absent("Its control fails: shuffled data passes the same test, so on this archive the test shows nothing."),
    cards(views.map((view) => viewCard(name, view, figures))),
  ];
}

// A figure's labels, with hit@7 as the metric hit@N at N = 7 where the view runs along N.
function labelsOf({ model, scope, hashtag, metric, setting }, view) {
  const depth = view.x === "N" && metric.match(/^(.*@)(\d+)$/);
  return { model, metric: depth ? `${depth[1]}N` : metric, scope, hashtag, ...setting, ...(depth && { N: depth[2] }) };
}

const measureOf = (metric) => MEASURES.find(({ is }) => is.test(metric)) ?? { better: 1 };
const measureName = (metric) => measureOf(metric).name ?? words(metric).replace(/ndcg|rmse|mrr|auc/, (short) => (short === "ndcg" ? "nDCG" : short.toUpperCase()));

function nameOf(labels, keys) {
  const name = keys.filter((key) => labels[key] != null).map((key) => (key !== "g_from" ? words(labels[key]) : labels[key] === "all" ? "with the leak" : "without the leak")).join(" ");
  return keys.includes("model") && RULES.test(labels.model) ? `${name} (rule)` : name;
}

// The figures of a view that its menus select, and those menus. `menu` is as in withMenus.
function selected(view, figures, menu) {
  const { lines = ["model"], ignore = [], shared = [], start = {} } = view;
  const passes = (labels) => Object.entries(view.only ?? {}).every(([key, test]) => (test instanceof RegExp ? test.test(labels[key]) : labels[key] === test));
  let rows = figures
    .map((figure) => ({ ...figure, labels: labelsOf(figure, view) }))
    .filter(({ labels }) => passes(labels) && (!view.x || labels[view.x] != null))
    .map((row) => ({ ...row, name: nameOf(row.labels, lines), plain: lines.includes("model") && RULES.test(row.labels.model) }));
  const keys = distinct(rows.flatMap(({ labels }) => Object.keys(labels))).filter((key) => ![...lines, ...ignore, view.x].includes(key));
  const menus = keys.map((key) => {
    const forAll = ({ labels }) => shared.includes(key) && labels[key] == null;
    const values = distinct(rows.filter((row) => !forAll(row)).map(({ labels }) => labels[key] ?? null));
    if (!values.length) return null;
    values.sort((a, b) => String(a ?? "").localeCompare(b ?? "", "en", { numeric: true }));
    const [value, element] = menu(words(key), values.map((one) => [one, words(one ?? "all")]), start[key]);
    rows = rows.filter((row) => forAll(row) || (row.labels[key] ?? null) === value);
    return element;
  });
  return [rows, menus];
}

const atStart = (view, figures) => selected(view, figures, (_, options, start) => [options.some(([one]) => one === start) ? start : options[0][0]])[0];

const answerOf = (ordered, view, cases) => [(view.answer ?? verdict)(ordered), sampleOf(ordered[0], cases)];
const termsOf = (ordered, view) => [!view.answer && modelMeanings(ordered), !view.byName && measureOf(ordered[0].labels.metric).means, " ", view.note];

// [the answer, what its terms mean] for a study's first view, if it has figures.
function firstVerdict(study) {
  const [view] = STUDIES[study].views, rows = atStart(view, DATA.studies[study]);
  return rows.length > 0 && [answerOf(bestFirst(rows), view, STUDIES[study].cases), termsOf(bestFirst(rows), view)];
}

function viewCard(study, view, figures) {
  if (atStart(view, figures).every((row) => row.plain)) return null;
  const cases = view.cases ?? STUDIES[study]?.cases ?? "cases";
  return card(
    view.title,
    withMenus(`${study} ${view.title}`, (menu) => {
      const [rows, menus] = selected(view, figures, menu), draw = view.band ? reliability : view.x ? curves : intervals;
      const [answer, terms, picture] = draw(rows, view, cases);
      return [lead(answer), note(terms), controls(menus), picture];
    }),
  );
}

function bestFirst(rows) {
  const { better, ideal } = measureOf(rows[0].labels.metric), worth = ({ value }) => (ideal == null ? better * value : -Math.abs(value - ideal));
  return [...rows].sort((a, b) => worth(b) - worth(a));
}

// Each of these returns [the answer, what its terms mean, the picture].

function intervals(rows, view, cases) {
  const ordered = view.byName ? [...rows].sort((a, b) => a.name.localeCompare(b.name)) : bestFirst(rows);
  const metric = view.lines?.includes("metric") ? "value" : measureName(rows[0].labels.metric);
  return [answerOf(ordered, view, cases), termsOf(ordered, view), [intervalChart(ordered, metric), table(ordered, ["Name", (row) => row.name], rangeColumn(metric, (row) => row.value), [`Sample (${cases})`, (row) => number(row.cases), "number"])]];
}

function curves(rows, view, cases) {
  const along = (row) => Number(row.labels[view.x]), last = Math.max(...rows.map(along)), xTitle = view.xTitle ?? words(view.x);
  const atEnd = bestFirst(rows.filter((row) => along(row) === last));
  const series = distinct(rows.map((row) => row.name)).sort().map((name) => ({
    name,
    points: rows.filter((row) => row.name === name).map((row) => [along(row), row.value, row.low, row.high]).sort((a, b) => a[0] - b[0]),
  }));
  return [[answerOf(atEnd, view, cases), ` That is where ${xTitle} is ${last}.`], termsOf(atEnd, view), lineChart(series, { x: "number", xTitle, yTitle: measureName(rows[0].labels.metric), marks: true, height: 240 })];
}

function reliability(rows, { band }) {
  const isGiven = (row) => /^(predicted|forecast_rate)$/.test(row.labels.metric);
  const bands = rows
    .filter((row) => !isGiven(row) && row.labels[band] !== "all")
    .map((row) => ({ ...row, predicted: rows.find((other) => isGiven(other) && other.labels[band] === row.labels[band]).value }))
    .sort((a, b) => a.predicted - b.predicted);
  const tested = bands.filter((row) => row.low != null), count = (test) => tested.filter(test).length;
  const [high, low] = [count((row) => row.predicted > row.high), count((row) => row.predicted < row.low)];
  const answer = tested.length
    ? `What happened agrees with the model in ${tested.length - high - low} of the ${counted(tested.length, "band")} of chance with enough cases to test.${high ? ` In ${high} the chances were too high.` : ""}${low ? ` In ${low} they were too low.` : ""}`
    : `At its highest, the model gave ${percent(bands.at(-1).predicted)}, and ${percent(bands.at(-1).value)} happened.`;
  return [answer, "Each dot is a band of like chances. On the dashed line, things happen as often as the model says.", reliabilityChart(bands)];
}
