"use strict";
// Strings become text nodes and nothing else, so no post, name or hashtag can turn into markup.

const DATA = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (...text) => el("p", { class: "note" }, text);
const aside = (...text) => el("span", { class: "note" }, text);
const absent = (...text) => el("p", { class: "absent" }, text);
const code = (text) => el("code", {}, text);
const badge = (text, colour) => el("span", { class: `badge c${colour}` }, text);
const card = (title, ...content) => el("section", { class: "card" }, el("h2", {}, title), content);
const cards = (...content) => el("div", { class: "cards" }, content);
const facts = (...pairs) =>
  el("div", { class: "facts" }, pairs.map(([name, value]) => el("div", { class: "fact" }, aside(name), el("b", {}, value))));

function number(value) {
  if (value == null) return "–";
  if (value !== 0 && Math.abs(value) < 1e-3) return value.toExponential(1);
  const whole = Number.isInteger(value) || Math.abs(value) >= 100;
  return value.toLocaleString("en", whole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

const fixed = (value, digits) => (value == null ? "–" : value.toFixed(digits));
const percent = (share) => (share == null ? "–" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`);
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const distinct = (values) => [...new Set(values)];

// Each column is [heading, cell of a row, class].
function table(rows, ...columns) {
  const shown = columns.filter(Boolean);
  const head = el("tr", {}, shown.map(([heading, , kind]) => el("th", { class: kind }, heading)));
  const body = rows.map((row) => el("tr", {}, shown.map(([, cell, kind]) => el("td", { class: kind }, cell(row)))));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

// Each option is [value, text].
function choice(label, options, chosen, change) {
  const items = options.map(([value, text]) => el("option", { selected: value === chosen }, text));
  const select = el("select", { change: () => change(options[select.selectedIndex][0]) }, items);
  return el("label", {}, `${label} `, select);
}

const address = (page, key) => `#${page}/${encodeURIComponent(key)}`;
const PAGE_OF = new Map(DATA.hashtags.map((page) => [page.hashtag, page]));
const PERSON = new Map(DATA.users.people.map((person) => [person.user_id, person]));

// <bdi> keeps a right-to-left name from reordering the text around it.
function hashtagLink(hashtag) {
  const name = el("bdi", {}, `#${hashtag}`);
  return PAGE_OF.has(hashtag) ? el("a", { href: address("hashtags", hashtag) }, name) : name;
}

function userLink(id) {
  const name = el("bdi", {}, PERSON.get(id)?.name ?? id);
  return PERSON.has(id) ? el("a", { href: address("users", id) }, name) : name;
}

// Why a job's results are missing, and how to get them.
function notRun(job, flags = "") {
  const command = `${job} ${flags}`.trim();
  const reason = DATA.skipped[command];
  return absent("Not run: ", code(`spark-hashtags ${command}`), reason && `. The pipeline left it out. ${reason}`);
}
