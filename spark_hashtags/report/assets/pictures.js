// The charts that are not lines: values with intervals, reliability, and networks.

const withMark = (names) => [{ name: "names", value: names }, { name: "marked", value: null }];
const ranged = ({ value, low, high }, shown = number) => `${shown(value)}${low == null ? "" : ` (${shown(low)} to ${shown(high)})`}`;
const ring = (theme, encoding) => ({ transform: [{ filter: "datum.at === marked" }], mark: { type: "point", size: 220, color: theme.ink }, encoding });

// Each row is {name, value, low, high, plain}; a plain one is grey.
function intervalChart(rows, title) {
  function spec(theme, width) {
    const y = { field: "at", type: "ordinal", title: null, axis: { labelExpr: "names[datum.value]", labelLimit: width * 0.45, ticks: false, domain: false, labelPadding: 8 } };
    const x = { field: "value", type: "quantitative", title, axis: { tickCount: 4 } };
    const color = { condition: { test: "datum.plain", value: theme.colours[5] }, value: theme.colours[0] };
    return {
      data: { values: rows.map(({ value, low, high, plain }, at) => ({ at, value, low: low ?? value, high: high ?? value, plain })) },
      params: withMark(rows.map((row) => forSvg(row.name))),
      layer: [
        { mark: { type: "rule", strokeWidth: 2 }, encoding: { y, x: { ...x, field: "low" }, x2: { field: "high" }, color } },
        { mark: { type: "circle", size: 80, opacity: 1 }, encoding: { y, x, color } },
        ring(theme, { x, y }),
      ],
    };
  }
  return chart({
    label: title,
    height: () => 50 + 22 * rows.length,
    spec,
    rows: () => [["name", title, "low", "high"], ...rows.map((row) => [row.name, row.value, row.low, row.high])],
    stops: () => rows.map((row, at) => ({ marked: at, y: at, text: () => [bold(theirs(row.name)), `: ${ranged(row)}`] })),
  });
}

// Each row is {predicted, value, low, high}, where the value is the share that happened.
function reliabilityChart(rows) {
  const most = Math.max(...rows.flatMap((row) => [row.predicted, row.high ?? row.value])) || 1;
  function spec(theme) {
    // A root scale spreads out the small chances, which are most of them.
    const channel = (field, title) => ({ field, title, type: "quantitative", scale: { type: "sqrt", domain: [0, most] }, axis: { format: "~%", values: [0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.7, 1] } });
    const x = channel("predicted", "chance that the model gave"), y = channel("value", "share that happened"), color = theme.colours[0];
    return {
      data: { values: rows.map((row, at) => ({ at, predicted: row.predicted, value: row.value, low: row.low ?? row.value, high: row.high ?? row.value })) },
      params: withMark([]),
      layer: [
        { data: { values: [0, most].map((end) => ({ predicted: end, value: end })) }, mark: { type: "line", color: theme.soft, strokeWidth: 1, strokeDash: [4, 3] }, encoding: { x, y } },
        { mark: { type: "rule", strokeWidth: 2, color }, encoding: { x, y: { ...y, field: "low" }, y2: { field: "high" } } },
        { mark: { type: "circle", size: 70, opacity: 1, color }, encoding: { x, y } },
        ring(theme, { x, y }),
      ],
    };
  }
  return chart({
    label: "reliability",
    height: () => 280,
    spec,
    rows: () => [["predicted", "observed", "low", "high"], ...rows.map((row) => [row.predicted, row.value, row.low, row.high])],
    stops: () => rows.map((row, at) => ({ marked: at, x: row.predicted, text: () => `Given ${percent(row.predicted)}, ${ranged(row, percent)} happened.` })),
  });
}

// Nodes are {name, cluster, size, x, y}, and edges pairs of their positions. The largest of each cluster is labelled.
function networkChart({ nodes, edges }, clusterName, sizeName) {
  const clusters = distinct(nodes.map((node) => node.cluster)), names = clusters.map((cluster) => forSvg(clusterName(cluster)));
  function spec(theme, width) {
    const [x, y] = ["x", "y"].map((field) => ({ field, type: "quantitative", axis: null, scale: { domain: [-0.05, 1.05], nice: false } }));
    const values = nodes.map((node, at) => ({ ...node, at, name: forSvg(node.name), series: clusters.indexOf(node.cluster) }));
    const lines = edges.map(([one, other]) => ({ x: nodes[one].x, y: nodes[one].y, x2: nodes[other].x, y2: nodes[other].y }));
    const leaders = clusters.map((cluster) => values.find((node) => node.cluster === cluster));
    const collide = (a, b) => Math.abs(a.y - b.y) < 0.04 && Math.abs(a.x - b.x) * width < 4 * (a.name.length + b.name.length);
    const labelled = { values: leaders.filter((node, at) => !leaders.slice(0, at).some((other) => collide(node, other))) };
    const text = { type: "text", dy: -12, fontSize: 12, limit: 150, align: { expr: "datum.x < 0.15 ? 'left' : datum.x > 0.85 ? 'right' : 'center'" } };
    const size = { field: "size", type: "quantitative", legend: null, scale: { range: [15, width < 500 ? 90 : 220] } };
    return {
      data: { values },
      params: withMark(names),
      layer: [
        { data: { values: lines }, mark: { type: "rule", color: theme.soft, opacity: 0.25 }, encoding: { x, y, x2: { field: "x2" }, y2: { field: "y2" } } },
        { mark: { type: "circle", opacity: 0.9, stroke: theme.card, strokeWidth: 0.5 }, encoding: { x, y, size, color: seriesColour(names, clusters.map((_, at) => at), theme, width) } },
        { data: labelled, mark: { ...text, stroke: theme.card, strokeWidth: 3 }, encoding: { x, y, text: { field: "name" } } },
        { data: labelled, mark: { ...text, color: theme.ink }, encoding: { x, y, text: { field: "name" } } },
        ring(theme, { x, y }),
      ],
    };
  }
  return chart({
    label: "the network",
    height: (width) => (width < 500 ? 320 : 440) + keyHeight(names, width),
    spec,
    rows: () => [["name", "cluster", sizeName, "x", "y"], ...nodes.map((node) => [node.name, clusterName(node.cluster), node.size, node.x, node.y])],
    stops: () => nodes.map((node, at) => ({ marked: at, x: node.x, y: node.y, text: () => [bold(theirs(node.name)), " · ", theirs(clusterName(node.cluster)), ` · ${sizeName}: ${number(node.size)}`] })),
  });
}
