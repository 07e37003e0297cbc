// Each column is [heading, cell of a row, class]. The class is text, date, number, or wide for a bar.

function table(rows, ...columns) {
  const shown = columns.filter(Boolean);
  const head = el("tr", {}, shown.map(([name, , kind]) => el("th", { class: kind, scope: "col" }, name)));
  const body = rows.map((row) => el("tr", {}, shown.map(([, cell, kind]) => el("td", { class: kind }, cell(row)))));
  return [
    el("div", { class: "scroll", tabindex: 0 }, el("table", {}, el("thead", {}, head), el("tbody", {}, body))),
    el("div", { class: "tools" }, saveButton("csv", "table", () => csv(tableRows(shown, body)))),
  ];
}

// The cells as they are shown, with numbers as numbers and each column's small print in a column of its own.
function tableRows(columns, body) {
  const saved = columns.flatMap(([name, , kind], at) => {
    const parts = body.map((row) => {
      const cell = row.children[at].cloneNode(true), small = cell.querySelector(".note");
      small?.remove();
      const text = cell.textContent.trim(), figure = Number(text.replace(/[,%]/g, "")) / (text.endsWith("%") ? 100 : 1);
      return [kind !== "number" ? text : text === "–" || !text ? null : isNaN(figure) ? text : Number(figure.toPrecision(12)), small?.textContent];
    });
    const notes = parts.some(([, small]) => small) ? [[`${name}: note`, ...parts.map(([, small]) => small)]] : [];
    return kind === "wide" ? [] : [[name, ...parts.map(([value]) => value)], ...notes];
  });
  return saved[0].map((_, row) => saved.map((column) => column[row]));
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
