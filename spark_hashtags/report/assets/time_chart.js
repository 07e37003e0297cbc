// Line charts. Those over time can be zoomed.

const AXES = {
  time: { place: (at) => 1000 * wall(at), back: (x) => fromWall(x / 1000), label: moment, saved: iso, name: "time (UTC)" },
  date: { place: (at) => 1000 * at, back: (x) => x / 1000, label: utcDate, saved: utcDate, name: "date" },
  number: { place: (at) => at, label: number, saved: (at) => at },
};

// The shortest span that holds this share of the values of [x, value] points, with a margin of at least `least`.
function wave(points, share, least) {
  const total = points.reduce((sum, [, value]) => sum + value, 0);
  let best = [points[0][0], points.at(-1)[0]], held = 0, first = 0;
  for (const [at, value] of points) {
    for (held += value; first < points.length - 1 && held - points[first][1] >= share * total; first++) held -= points[first][1];
    if (total && held >= share * total && at - points[first][0] < best[1] - best[0]) best = [points[first][0], at];
  }
  const margin = Math.max(least, (best[1] - best[0]) / 4);
  return [best[0] - margin, best[1] + margin];
}

// A span, widened to hold a point with a margin.
function holding([from, to], at) {
  const margin = (to - from) / 8;
  return at == null ? [from, to] : [Math.min(from, at - margin), Math.max(to, at + margin)];
}

// A series is {name, points, colour, dashed}, and a point [x, y] or [x, y, low, high]; a null y breaks the line.
// Options: x (a key of AXES), xTitle, yTitle, open (the span shown at first), named (an x that it must hold), shade (spans), rule (an x),
// top (the least upper end), shares (y is a share), marks, height.
function lineChart(series, { x: kind = "time", xTitle, yTitle, open, named, shade = [], rule, top = 0, shares, marks, height = 200 }) {
  const axis = AXES[kind], names = series.map((line) => forSvg(line.name)), shown = shares ? percent : number;
  const xs = distinct(series.flatMap((line) => line.points.map(([at]) => at))).sort((a, b) => a - b);
  const pad = xs.length > 1 ? 0 : kind === "number" ? 1 : DAY, whole = [xs[0] - pad, xs.at(-1) + pad];
  const key = `zoom: ${kind} ${yTitle} ${whole}`, placed = new Map(xs.map((at) => [at, axis.place(at)]));
  function fitted([from, to]) {
    const length = Math.min(whole[1] - whole[0], Math.max(to - from, 3 * (xs[1] - xs[0] < DAY || kind === "time" ? HOUR : xs[1] - xs[0])) || Infinity);
    const start = Math.max(whole[0], Math.min((from + to - length) / 2, whole[1] - length));
    return [start, start + length];
  }
  let span = kind === "number" ? whole : fitted(remembered(key) ?? (open && holding(open, named)) ?? whole);
  const zoom = (wanted, refresh) => { span = fitted(wanted); remember(key, span); refresh(); };

  function spec(theme, width) {
    // One point beyond each end carries a line to the edge.
    const from = xs.findLast((at) => at <= span[0]) ?? span[0], to = xs.find((at) => at >= span[1]) ?? span[1];
    const values = series.flatMap((line, at) =>
      line.points.filter(([x]) => x >= from && x <= to).map(([x, y, low, high]) => ({ series: at, x: placed.get(x), y, low, high, dashed: !!line.dashed || at >= COLOURS })));
    const most = Math.max(top, ...values.map((row) => Math.max(row.y ?? 0, row.high ?? 0))) || 1;
    const isTime = kind !== "number", type = isTime ? "temporal" : "quantitative";
    const x = { field: "x", type, title: kind === "time" ? `time in ${clock.zone}` : xTitle ?? null, scale: { type: isTime ? "utc" : "linear", domainRaw: { expr: "span" }, nice: false } };
    x.axis = { grid: false, tickCount: Math.max(2, Math.floor(width / 95)), ...(isTime ? { format: { hours: "%H:%M", minutes: "%H:%M", date: "%b %-d", week: "%b %-d", month: "%b %Y", quarter: "%b %Y" } } : { tickMinStep: whole[1] - whole[0] >= 3 ? 1 : 0 }) };
    const wholeNumbers = !top && !shares && values.every((row) => Number.isInteger(row.y ?? 0));
    const y = { field: "y", type: "quantitative", title: yTitle, scale: { domainMax: most * (top ? 1 : 1.04) }, axis: { tickCount: Math.min(5, wholeNumbers ? most : 5), format: shares ? "~%" : most >= 10_000 ? "~s" : ",~r" } };
    const color = seriesColour(names, series.map((line, at) => line.colour ?? at), theme, width);
    const lone = values.filter((row, at) => row.y != null && (marks || ![values[at - 1], values[at + 1]].some((other) => other?.series === row.series && other.y != null)));
    const upright = { type: "rule", color: theme.soft, strokeDash: [3, 3], clip: true }, banded = values.filter((row) => row.low != null);
    const layer = [
      shade.length > 0 && { data: { values: shade.map(([a, b]) => ({ x: axis.place(a), x2: axis.place(b) })) }, mark: { type: "rect", color: theme.soft, opacity: 0.15, clip: true }, encoding: { x, x2: { field: "x2" } } },
      banded.length > 0 && { data: { values: banded }, mark: { type: "area", opacity: 0.16, clip: true }, encoding: { x, y: { ...y, field: "low" }, y2: { field: "high" }, color } },
      {
        ...(isTime && { params: [{ name: "drag", select: { type: "interval", encodings: ["x"] } }] }),
        mark: { type: "line", strokeWidth: 1.8, strokeJoin: "round", clip: true, invalid: "break-paths-show-domains" },
        encoding: { x, y, color, strokeDash: { field: "dashed", type: "nominal", legend: null, scale: { domain: [false, true], range: [[1, 0], [4, 3]] } } },
      },
      lone.length > 0 && { data: { values: lone }, mark: { type: "circle", size: 22, opacity: 1, clip: true }, encoding: { x, y, color } },
      rule != null && { data: { values: [{ x: axis.place(rule) }] }, mark: upright, encoding: { x } },
      { transform: [{ filter: "marked != null && +datum.x == marked && datum.y != null" }], mark: { type: "circle", size: 70, opacity: 1 }, encoding: { x, y, color } },
    ];
    return { data: { values }, params: [{ name: "names", value: names }, { name: "span", value: span.map(axis.place) }, { name: "marked", value: null }], layer: layer.filter(Boolean) };
  }

  function reading(at) {
    const here = series.map((line) => [line.name, line.points.find((point) => point[0] === at)]).filter(([, point]) => point?.[1] != null);
    return [bold(kind === "number" ? `${xTitle} ` : "", axis.label(at)), here.map(([name, [, y, low, high]]) => [" · ", theirs(name), `: ${shown(y)}`, low != null && ` (${shown(low)} to ${shown(high)})`])];
  }
  const moves = [["+", "Zoom in", 0.25, -0.25], ["−", "Zoom out", -0.5, 0.5], ["←", "Earlier", -0.5, -0.5], ["→", "Later", 0.5, 0.5], ["All", "Show all", -1e9, 1e9]];
  const zooming = {
    tools: (refresh) => moves.map(([sign, name, ...shifts]) =>
      el("button", { type: "button", "aria-label": name, title: name, click: () => zoom(span.map((end, at) => end + shifts[at] * (span[1] - span[0])), refresh) }, sign)),
    cut: () => (span[0] > whole[0] || span[1] < whole[1]) && `Only ${span.map(axis.label).join(" to ")} is drawn, of ${whole.map(axis.label).join(" to ")}`,
    drag: (from, to, refresh) => zoom([from, to].map(axis.back), refresh),
  };
  return chart({
    label: yTitle,
    height: (width) => height + keyHeight(names, width),
    spec,
    rows() {
      const isZoned = kind === "time" && clock.zone !== "UTC";
      const rows = series.flatMap((line) => line.points.map(([at, y, low, high]) => [line.name, axis.saved(at), y, low, high, ...(isZoned ? [moment(at)] : [])]));
      return [["series", axis.name ?? xTitle, yTitle, "low", "high", ...(isZoned ? [`time (${clock.zone})`] : [])], ...rows];
    },
    stops: () => xs.filter((at) => at >= span[0] && at <= span[1]).map((at) => ({ marked: placed.get(at), x: placed.get(at), text: () => reading(at) })),
    ...(kind !== "number" && zooming),
  });
}
