// Charts are drawn at their real width, so their text is the same size on a phone.

function numberTicks(low, high, most, whole) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = Math.max(whole ? 1 : 0, [1, 2, 5, 10].map((k) => k * unit).find((size) => (high - low) / size <= most));
  const first = Math.floor(low / step + 1e-9), last = Math.ceil(high / step - 1e-9);
  return Array.from({ length: last - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(12)));
}

const compact = (value) => value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const AXES = {
  time: { ticks: (first, last, most) => timeTicks(first, last, most, false), label: moment },
  date: { ticks: (first, last, most) => timeTicks(first, last, most, true), label: utcDate },
  number: {
    ticks: (first, last, most) => numberTicks(first, last, most, last - first >= 3).map((at) => [at, compact(at)]),
    label: number,
  },
};

// A series is {name, points, colour, dashed, broad}, and a point [x, y] or [x, y, low, high]; a null y breaks the line.
// Options: x (a key of AXES), xTitle, shade (spans of x), rule (an x), top (the least upper end), height, marks.
function lineChart(series, options = {}) {
  const lines = series.map((line, index) => ({ colour: index % 6, dashed: index >= 6, ...line }));
  const plot = el("div", { class: "chart" });
  let drawnAt = 0;
  new ResizeObserver(() => {
    if (plot.clientWidth && plot.clientWidth !== drawnAt) drawLines(plot, lines, (drawnAt = plot.clientWidth), options);
  }).observe(plot);
  plot.style.height = `${options.height ?? 210}px`;
  const key = lines.map((line) => el("span", { class: `c${line.colour} ${line.dashed ? "dashed" : ""}` }, el("bdi", {}, line.name)));
  return [el("div", { class: "legend" }, key), plot];
}

function drawLines(plot, lines, width, { x: kind = "time", xTitle, shade = [], rule, top = 0, height = 210, marks }) {
  const points = lines.flatMap((line) => line.points), axis = AXES[kind];
  const xs = distinct(points.map(([at]) => at)).sort((a, b) => a - b);
  const values = points.flatMap((point) => point.slice(1)).filter((value) => value != null);
  const pad = xs.length > 1 ? 0 : kind === "number" ? 1 : DAY;
  const first = xs[0] - pad, last = xs.at(-1) + pad;
  const least = Math.min(0, ...values), most = Math.max(top, ...values);
  const yTicks = numberTicks(least, most > least ? most : least + 1, 5, !top && values.every(Number.isInteger));
  const box = { left: 40, right: width - 16, top: 8, bottom: height - (xTitle ? 36 : 20) };
  const x = (at) => box.left + ((at - first) / (last - first)) * (box.right - box.left);
  const y = (value) => box.bottom - ((value - yTicks[0]) / (yTicks.at(-1) - yTicks[0])) * (box.bottom - box.top);
  const upright = (at) => svg("line", { class: "rule", x1: x(at), x2: x(at), y1: box.top, y2: box.bottom });
  const label = (left, base, anchor, text) => svg("text", { x: left, y: base, "text-anchor": anchor }, text);

  const picture = svg(
    "svg",
    { width, height, role: "img", "aria-label": `Chart of ${lines.map((line) => line.name).join(", ")}` },
    shade.filter(([from, to]) => to > first && from < last).map(([from, to]) => {
      const left = x(Math.max(from, first)), span = x(Math.min(to, last)) - left;
      return svg("rect", { class: "shade", x: left, width: Math.max(1, span), y: box.top, height: box.bottom - box.top });
    }),
    yTicks.map((value) => [
      svg("line", { class: "grid", x1: box.left, x2: box.right, y1: y(value), y2: y(value) }),
      label(box.left - 6, y(value) + 4, "end", compact(value)),
    ]),
    axis.ticks(first, last, Math.max(3, (box.right - box.left) / 70)).filter(([at]) => at >= first && at <= last).map(([at, text]) => [
      svg("line", { class: "grid", x1: x(at), x2: x(at), y1: box.bottom, y2: box.bottom + 4 }),
      label(x(at), box.bottom + 16, "middle", text),
    ]),
    xTitle && label((box.left + box.right) / 2, height - 3, "middle", xTitle),
    rule != null && upright(rule),
    lines.map((line) => drawLine(line, x, y, marks)),
  );

  const readout = el("div", { class: "readout", hidden: true });
  let cursor;
  const clear = () => { readout.hidden = true; cursor?.remove(); };
  function follow(event) {
    const left = event.clientX - plot.getBoundingClientRect().left;
    const at = xs.reduce((best, other) => (Math.abs(x(other) - left) < Math.abs(x(best) - left) ? other : best));
    const here = lines.map((line) => [line.name, line.points.find((point) => point[0] === at)?.[1]]);
    clear();
    picture.append((cursor = upright(at)));
    readout.replaceChildren(
      el("b", {}, axis.label(at)),
      ...here.filter(([, value]) => value != null).map(([name, value]) => el("div", {}, el("bdi", {}, name), `: ${number(value)}`)),
    );
    Object.assign(readout.style, left > width / 2 ? { left: `${box.left}px`, right: "" } : { left: "", right: "0" });
    readout.hidden = false;
  }
  plot.replaceChildren(fill(picture, { pointermove: follow, pointerdown: follow, pointerleave: clear }, []), readout);
}

function drawLine({ points, colour, dashed, broad }, x, y, marks) {
  const place = (at, value) => `${x(at).toFixed(1)},${y(value).toFixed(1)}`;
  const known = (index) => points[index]?.[1] != null;
  const path = points.map(([at, value], index) => (value == null ? "" : (known(index - 1) ? "L" : "M") + place(at, value)));
  const ranged = points.filter((point) => point[2] != null && point[3] != null);
  const outline = [...ranged.map((p) => place(p[0], p[3])), ...ranged.map((p) => place(p[0], p[2])).reverse()];
  const dots = points.filter((_, index) => known(index) && (marks || !(known(index - 1) || known(index + 1))));
  return svg(
    "g",
    { class: `c${colour}` },
    ranged.length > 1 && svg("polygon", { class: "band", points: outline.join(" ") }),
    svg("path", { class: `line ${dashed ? "dashed" : broad ? "broad" : ""}`, d: path.join("") }),
    dots.map(([at, value]) => svg("circle", { class: "point", cx: x(at), cy: y(value), r: 2.3 })),
  );
}

// A chart in a table's cell. Each mark is [class, from, to], in shares of the width.
function track(colour, ...marks) {
  const drawn = marks.filter((mark) => mark && mark[1] != null).map(([kind, from, to]) => {
    const mark = el("i", { class: kind });
    mark.style.left = `${100 * from}%`;
    if (to != null) mark.style.width = `${100 * (to - from)}%`;
    return mark;
  });
  return el("div", { class: `track c${colour}`, "aria-hidden": "true" }, drawn);
}
