// Each study's figures, as its views in catalogue.js describe them. A study that is not listed there gets one plain view.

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
  const heading = el("h2", { class: "study" }, title);
  if (!figures) return [heading, notRun("evaluate", `--study ${name}`)];
  return [
    heading,
    note(about, ` Study ${name}, with its cutoff at ${moment(figures[0].as_of)}. Ranges are 95% intervals.`),
    figures.some(({ metric, value }) => metric === "control_fails" && value) &&
      absent("Its control fails: shuffled data passes the same test, so on this archive the test shows nothing."),
    cards(views.map((view) => viewCard(view, figures))),
  ];
}

// A figure's labels, with hit@7 as the metric hit@N at N = 7 where the view runs along N.
function labelsOf({ model, scope, hashtag, metric, setting }, view) {
  const depth = view.x === "N" && metric.match(/^(.*@)(\d+)$/);
  return { model, metric: depth ? `${depth[1]}N` : metric, scope, hashtag, ...setting, ...(depth && { N: depth[2] }) };
}

const nameOf = (labels, keys) =>
  keys.filter((key) => labels[key] != null).map((key) => (key === "g_from" ? `G from ${labels[key]}` : words(labels[key]))).join(", ");

function viewCard(view, figures) {
  const { lines = ["model"], ignore = [], shared = [] } = view;
  const passes = (labels) => Object.entries(view.only ?? {}).every(([key, test]) => (test instanceof RegExp ? test.test(labels[key]) : labels[key] === test));
  const rows = figures
    .map((figure) => ({ ...figure, labels: labelsOf(figure, view) }))
    .filter(({ labels }) => passes(labels) && (!view.x || labels[view.x] != null))
    .map((row) => ({ ...row, name: nameOf(row.labels, lines) }));
  if (!rows.length) return null;
  const keys = distinct(rows.flatMap(({ labels }) => Object.keys(labels))).filter((key) => ![...lines, ...ignore, view.x].includes(key));
  const chosen = { ...view.start }, body = el("div");

  function draw() {
    let left = rows;
    const menus = keys.map((key) => {
      const forAll = ({ labels }) => shared.includes(key) && labels[key] == null;
      const values = distinct(left.filter((row) => !forAll(row)).map(({ labels }) => labels[key] ?? null));
      values.sort((a, b) => String(a ?? "").localeCompare(b ?? "", "en", { numeric: true }));
      const value = values.includes(chosen[key]) ? chosen[key] : values[0];
      left = left.filter((row) => forAll(row) || (row.labels[key] ?? null) === value);
      const change = (picked) => { chosen[key] = picked; draw(); };
      return values.length > 1 && choice(words(key), values.map((one) => [one, one ?? "all"]), value, change);
    });
    const picture = view.x ? curves(left, view) : intervals(left, view);
    body.replaceChildren(el("div", { class: "controls" }, menus), el("div", {}, picture));
  }
  draw();
  return card(view.title, view.note && note(view.note), body);
}

function curves(rows, view) {
  const names = distinct(rows.map((row) => row.name));
  const series = names.map((name) => ({
    name,
    points: rows
      .filter((row) => row.name === name)
      .map(({ labels, value, low, high }) => [Number(labels[view.x]), value, low, high])
      .sort((a, b) => a[0] - b[0]),
  }));
  return lineChart(series, { x: "number", xTitle: view.xTitle ?? words(view.x), marks: true, height: 260 });
}

function intervals(rows, view) {
  const ends = rows.flatMap(({ value, low, high }) => [value, low ?? value, high ?? value]);
  const least = Math.min(0, ...ends), span = Math.max(0, ...ends) - least || 1;
  const at = (value) => (value - least) / span;
  const marks = ({ value, low, high }) => track(0, least < 0 && ["tick", at(0)], low != null && ["whisker", at(low), at(high)], ["dot", at(value)]);
  return table(
    [...rows].sort(view.byName ? (a, b) => a.name.localeCompare(b.name) : (a, b) => b.value - a.value),
    ["", (row) => row.name],
    ["", marks, "wide"],
    [view.lines?.includes("metric") ? "" : words(rows[0].labels.metric), (row) => [number(row.value), row.low != null && aside(`${number(row.low)} to ${number(row.high)}`)], "number"],
    ["Cases", (row) => (row.cases == null ? "" : number(row.cases)), "number optional"],
  );
}
