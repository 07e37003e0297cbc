// Strings become text nodes and nothing else, so no post, name or hashtag can turn into markup.

const DATA = JSON.parse(document.getElementById("data").textContent);
const SERVED = !!DATA.served; // by `serve`, which has the whole warehouse; or else this is the report's file
const TOP = 10; // the length at which most lists are cut

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const note = (...text) => el("p", { class: "note" }, text);
const aside = (...text) => el("span", { class: "note" }, text);
const absent = (...text) => el("p", { class: "absent" }, text);
const code = (text) => el("code", {}, text);
const badge = (text, colour) => el("span", { class: `badge c${colour}` }, text);
const card = (title, ...content) => el("section", { class: "card" }, el("h2", {}, title), content);
const cards = (...content) => el("div", { class: "cards" }, content);
const facts = (...pairs) =>
  el("div", { class: "facts" }, pairs.map(([name, value]) => el("div", { class: "fact" }, aside(name), el("b", {}, value))));

// A browser may forbid storage, and an address may have a broken escape.
function attempt(action, otherwise) {
  try { return action(); } catch { return otherwise; }
}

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

const bold = (...text) => el("b", {}, text);
// <bdi> keeps a right-to-left name from reordering the text around it.
const theirs = (text) => el("bdi", {}, text);
const quoted = (text) => (text == null ? el("i", {}, "This post is counted, but may not be shown.") : theirs(text));
const lead = (...text) => el("p", { class: "lead" }, text); // the answer, with which every card begins
const heading = (...text) => el("h1", {}, text);
const controls = (...menus) => el("div", { class: "controls" }, menus);

// "a, b and c", of texts or elements.
const listed = (items, last = " and ") => items.map((item, at) => [at === 0 ? "" : at < items.length - 1 ? ", " : last, item]);
