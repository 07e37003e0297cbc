// Saving files from the page. Nothing leaves the browser.

const titleOf = (node) => node.closest(".card")?.querySelector("h2").textContent ?? "Report";

function save(node, ending, content) {
  const name = `${document.querySelector("h1").textContent} ${titleOf(node)}`.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-");
  const url = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  el("a", { href: url, download: `${name.slice(0, 80)}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// A text that a spreadsheet would run as a formula gets a leading apostrophe. The mark at the start tells Excel UTF-8.
function csv(rows) {
  function cell(value) {
    if (typeof value !== "string") return value ?? "";
    const text = /^[\t\r]|^\s*[=+\-@]/.test(value) ? `'${value}` : value;
    return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  return `\ufeff${rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")}`;
}

// `content` gives the file, or a promise of it.
function saveButton(ending, what, content) {
  const kind = ending.toUpperCase();
  const button = el("button", { type: "button", "aria-label": `Save ${what} as ${kind}`, click: async () => save(button, ending, await content(button)) }, kind);
  return button;
}
