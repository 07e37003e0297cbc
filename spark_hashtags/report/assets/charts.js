// The frame of every chart: Vega-Lite draws it, and this adds saving, and values by key and by tap.
// Users' text reaches a specification only as data, never inside an expression.

const COLOURS = 8;
const THEMES = {
  page: { ink: "var(--ink)", soft: "var(--soft)", line: "var(--line)", card: "var(--card)", colours: Array.from({ length: COLOURS }, (_, at) => `var(--c${at})`) },
  paper: { ink: "#1b2230", soft: "#535d6d", line: "#e0e4ea", card: "#fff", colours: ["#1f66c1", "#b04a00", "#0b765c", "#9440a8", "#7d6400", "#5b6575", "#c0265c", "#07738c"] },
};
const SAVED_WIDTH = 720, KEY_ROW = 16, ERRORS_ONLY = 1;

const forSvg = (text) => String(text).replace(/[\u0000-\u001f\ufffe\uffff]/g, " "); // XML cannot hold these
const keyColumns = (names, width) => Math.max(1, Math.floor((width - 50) / (34 + 6.2 * Math.min(36, Math.max(...names.map((name) => name.length))))));
const keyHeight = (names, width) => 8 + KEY_ROW * Math.ceil(names.length / keyColumns(names, width));

// The colour channel for rows whose field `series` is a position in `names`.
function seriesColour(names, colours, theme, width) {
  const legend = { title: null, orient: "top", columns: keyColumns(names, width), labelLimit: 230, rowPadding: 3, offset: 6, labelExpr: "names[datum.value]" };
  return { field: "series", type: "nominal", scale: { domain: names.map((_, at) => at), range: colours.map((at) => theme.colours[at % COLOURS]) }, legend };
}

function embed(node, spec, theme, width, height, more = {}) {
  const text = { labelColor: theme.soft, titleColor: theme.soft, labelFontSize: 11, titleFontSize: 11, titleFontWeight: "normal" };
  const config = {
    aria: false,
    font: "system-ui, sans-serif",
    view: { stroke: null },
    axis: { ...text, gridColor: theme.line, domainColor: theme.line, tickColor: theme.line },
    legend: { ...text, symbolOpacity: 1, symbolStrokeWidth: 3 },
    title: { anchor: "start", color: theme.ink, subtitleColor: theme.soft, limit: width - 20 },
  };
  const whole = { ...spec, width, height, background: theme === THEMES.page ? null : theme.card, autosize: { type: "fit", contains: "padding" }, config, ...more };
  // `ast` has Vega interpret its expressions, since the page may not compile code.
  return vegaEmbed(node, whole, { renderer: "svg", ast: true, actions: false, defaultStyle: false, tooltip: false, logLevel: ERRORS_ONLY });
}

// A chart is an object with:
//   label, height(width), spec(theme, width)   the specification has a parameter `marked`, to mark the chosen value
//   rows()                                     for the CSV file, with a header
//   stops()                                    the values that can be chosen, as {marked, text, x, y}; x or y may be absent
//   tools(refresh), drag(from, to, refresh)    for those that zoom; and cut(), which says what part is shown
function chart(figure) {
  const canvas = el("div", { "aria-hidden": "true" }), hint = `Point, tap, or use the arrow keys to read values.${figure.drag ? " Drag to zoom." : ""}`;
  const readout = el("p", { class: "readout", "aria-live": "polite" }, hint);
  const cut = el("p", { class: "note cut" }, figure.cut?.());
  let drawn, width = 0, chosen = -1, pressed, turn = Promise.resolve();

  function refresh() {
    redraw(cut, figure.cut?.());
    turn = turn.then(async () => {
      drawn?.finalize();
      plot.style.height = `${figure.height(width)}px`;
      drawn = await embed(canvas, figure.spec(THEMES.page, width), THEMES.page, width, figure.height(width));
      chosen = -1;
    });
  }
  function choose(at) {
    const stops = figure.stops();
    if (!stops.length || !drawn) return;
    chosen = Math.max(0, Math.min(stops.length - 1, at));
    redraw(readout, stops[chosen].text());
    drawn.view.signal("marked", stops[chosen].marked).runAsync();
  }
  function position(event) {
    const box = canvas.getBoundingClientRect(), [left, top] = drawn.view.origin(), padding = drawn.view.padding();
    return { x: event.clientX - box.left - left - padding.left, y: event.clientY - box.top - top - padding.top };
  }
  function point(event) {
    if (!drawn) return;
    const at = position(event), gap = (stop, axis) => (stop[axis] == null ? 0 : drawn.view.scale(axis)(stop[axis]) - at[axis]);
    const distances = figure.stops().map((stop) => Math.hypot(gap(stop, "x"), gap(stop, "y")));
    choose(distances.indexOf(Math.min(...distances)));
  }
  function keydown(event) {
    const to = { ArrowRight: chosen + 1, ArrowDown: chosen + 1, ArrowLeft: chosen - 1, ArrowUp: chosen - 1, PageDown: chosen + 10, PageUp: chosen - 10, Home: 0, End: Infinity }[event.key];
    if (to == null || event.altKey) return;
    event.preventDefault();
    choose(to);
  }
  function pointerup(event) {
    const ends = pressed && [pressed.x, position(event).x].sort((a, b) => a - b);
    if (figure.drag && ends && ends[1] - ends[0] > 20) figure.drag(...ends.map((x) => +drawn.view.scale("x").invert(x)), refresh);
    pressed = null;
  }
  const pointerdown = (event) => { pressed = drawn && position(event); point(event); };
  const plot = el("div", { class: "plot", tabindex: 0, role: "group", "aria-label": `Chart of ${figure.label}`, keydown, pointermove: point, pointerdown, pointerup }, canvas);
  // It has its height before it is drawn, so that the page does not move.
  plot.style.height = `${figure.height(Math.min(innerWidth - 54, 540))}px`;
  const watcher = new ResizeObserver(() => {
    if (!plot.isConnected) { watcher.disconnect(); turn.then(() => drawn?.finalize()); }
    else if (plot.clientWidth && plot.clientWidth !== width && !matchMedia("print").matches) { width = plot.clientWidth; refresh(); }
  });
  watcher.observe(plot);

  async function picture(button, take) {
    const subtitle = [document.querySelector("h1").textContent, ...choicesOf(button).map((pair) => pair.join(": ")), figure.cut?.(), DATA.load.synthetic && "synthetic data"].filter(Boolean).join(" · ");
    const title = { text: forSvg(titleOf(button)), subtitle: forSvg(subtitle) };
    const copy = await embed(el("div"), figure.spec(THEMES.paper, SAVED_WIDTH), THEMES.paper, SAVED_WIDTH, figure.height(SAVED_WIDTH) + 100, { title, padding: 12 });
    return take(copy.view).finally(() => copy.finalize());
  }
  const png = async (view) => { const image = await view.toCanvas(3); return new Promise((done) => image.toBlob(done)); };
  const saving = [
    saveButton("svg", "chart", (button) => picture(button, (view) => view.toSVG())),
    saveButton("png", "chart", (button) => picture(button, png)),
    csvButton("chart", figure.rows),
  ];
  return el("div", { class: "chart" }, plot, cut, readout, el("div", { class: "tools" }, el("span", {}, figure.tools?.(refresh)), saving));
}
