// Each column is [heading, cell of a row, class, saved]. The class is text, date, number, wide for a bar, or link.
// A cell that shows several values has `saved`: {heading: value of a row}, so that each gets a column in the file.

function table(rows, ...columns) {
  const shown = columns.filter(Boolean);
  const head = el("tr", {}, shown.map(([name, , kind]) => el("th", { class: kind, scope: "col" }, name)));
  const body = rows.map((row) => el("tr", {}, shown.map(([, cell, kind]) => el("td", { class: kind }, cell(row)))));
  return [
    el("div", { class: "scroll", tabindex: 0 }, el("table", {}, el("thead", {}, head), el("tbody", {}, body))),
    el("div", { class: "tools" }, csvButton("table", () => tableRows(shown, body, rows))),
  ];
}

// The cells as they are shown, with numbers as numbers and each column's small print in a column of its own.
function tableRows(columns, body, rows) {
  const saved = columns.flatMap(([name, , kind, apart], at) => {
    if (apart) return Object.entries(apart).map(([title, value]) => [title, ...rows.map(value)]);
    const parts = body.map((row) => {
      const cell = row.children[at].cloneNode(true), small = cell.querySelector(".note");
      small?.remove();
      const text = cell.textContent.trim(), figure = Number(text.replace(/[,%]/g, "")) / (text.endsWith("%") ? 100 : 1);
      return [kind !== "number" ? text : text === "–" || !text ? null : isNaN(figure) ? text : Number(figure.toPrecision(12)), small?.textContent];
    });
    const notes = parts.some(([, small]) => small) ? [[`${name}: note`, ...parts.map(([, small]) => small)]] : [];
    return kind === "wide" || kind === "link" ? [] : [[kind === "date" ? `${name} (${clock.zone})` : name, ...parts.map(([value]) => value)], ...notes];
  });
  return saved[0].map((_, row) => saved.map((column) => column[row]));
}

// A column of a value with its range beneath it.
const rangeColumn = (name, value) => [
  name,
  (row) => [number(value(row)), row.low != null && aside(`${number(row.low)} to ${number(row.high)}`)],
  "number",
  { [name]: value, [`${name}: low`]: (row) => row.low, [`${name}: high`]: (row) => row.high },
];

// A column of up to five hashtags.
function hashtagsColumn(name, rowsOf) {
  const apart = [0, 1, 2, 3, 4].map((at) => [`${name} ${at + 1}`, (row) => rowsOf(row)[at] && `#${rowsOf(row)[at].hashtag}`]);
  const cell = (row) => (rowsOf(row).length ? listed(rowsOf(row).slice(0, 5).map((one) => hashtagLink(one.hashtag)), ", ") : "no hashtag");
  return [name, cell, "text", Object.fromEntries(apart)];
}

// A bar in a cell, and a tick to compare it with, as shares of the width. The figures stand in the next column.
function bar(share, colour = 0, tick = null) {
  const mark = (kind, style) => { const node = el("i", { class: kind }); Object.assign(node.style, style); return node; };
  return el(
    "div",
    { class: `track c${colour}`, "aria-hidden": "true" },
    share != null && mark("bar", { width: `${100 * share}%` }),
    tick != null && mark("tick", { left: `${100 * tick}%` }),
  );
}
