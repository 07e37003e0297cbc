// Saving files from the page. Nothing leaves the browser.

const titleOf = (node) => node.closest(".card")?.querySelector("h2").textContent ?? "Report";

// [label, chosen text] of each menu that governs a node: those of its card, and those that stand above its card.
function choicesOf(node) {
  const governs = (menu) => (menu.closest(".card") ?? menu.closest(".controls").parentNode).contains(node);
  const menus = [...document.querySelectorAll("main .controls select:not(form *)")].filter(governs);
  return menus.map((menu) => [menu.parentNode.firstChild.textContent.trim(), menu.selectedOptions[0].textContent]);
}

// From the page, the card, its menus and the zone. Buttons that would still share a name are numbered.
function fileName(button) {
  function nameOf(one) {
    const parts = [document.querySelector("h1").textContent, titleOf(one), ...choicesOf(one).flat()].join(" ");
    const plain = (text) => (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-");
    return `${plain(parts).slice(0, 150)}-${plain(`${one.dataset.what} ${clock.zone}`)}`;
  }
  const alike = [...document.querySelectorAll(`button[data-ending=${button.dataset.ending}]`)].filter((one) => nameOf(one) === nameOf(button));
  return `${nameOf(button)}${alike.length > 1 ? `-${alike.indexOf(button) + 1}` : ""}.${button.dataset.ending}`;
}

function save(name, content) {
  const url = URL.createObjectURL(content instanceof Blob ? content : new Blob([content]));
  el("a", { href: url, download: name }).click();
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

// The rows, with a column for each menu's choice.
function withChoices(button, [header, ...rows]) {
  const choices = choicesOf(button);
  return [[...header, ...choices.map(([label]) => label)], ...rows.map((row) => [...header.map((_, at) => row[at]), ...choices.map(([, text]) => text)])];
}

// `content` gives the file, or a promise of it.
function saveButton(ending, what, content, failed = reportError) {
  const kind = ending.toUpperCase(), click = () => Promise.resolve(content(button)).then((file) => save(fileName(button), file), failed);
  const button = el("button", { type: "button", "aria-label": `Save ${what} as ${kind}`, "data-what": what, "data-ending": ending, click }, kind);
  return button;
}

const csvButton = (what, rows) => saveButton("csv", what, (button) => csv(withChoices(button, rows())));
