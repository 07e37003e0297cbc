// Addresses, searches, and the commands that give what this file lacks.

const address = (page, key) => (key == null ? `#${page}` : `#${page}/${encodeURIComponent(key)}`);
const link = (page, text, key) => el("a", { href: address(page, key) }, text);

// Close to the case folding that stored hashtags have had. Both sides of a comparison go through it.
const folded = (text) => text.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("i\u0307", "i");
const typedName = (text) => text.trim().replace(/^[#＃@]/, "");

const FULL_PAGE = new Map(), SHORT_PAGE = new Map(), PERSON = new Map(), HANDLE = new Map();
let UNTIL; // the flag that gives a command this cutoff

// Take in the file's content, or a part that the server has sent.
function absorb({ hashtags, short, users, names, as_of: cutoff }) {
  for (const page of hashtags ?? []) FULL_PAGE.set(page.hashtag, page);
  for (const page of short?.pages ?? []) SHORT_PAGE.set(page.hashtag, page);
  for (const person of users?.people ?? []) PERSON.set(person.user_id, person);
  for (const [id, name] of names ?? []) HANDLE.set(id, name);
  if (short) DATA.short = short;
  if (cutoff) UNTIL = `--until ${iso(cutoff).slice(0, 19)}`;
}

const hashtagLink = (hashtag) => (SERVED || SHORT_PAGE.has(hashtag) ? link("hashtags", theirs(`#${hashtag}`), hashtag) : theirs(`#${hashtag}`));
const hashtagLinks = (rows) => listed(rows.map((row) => hashtagLink(row.hashtag)));
const userName = (id) => HANDLE.get(id) ?? id;
const userLink = (id) => (SERVED || PERSON.has(id) ? link("users", theirs(userName(id)), id) : theirs(userName(id)));

// Addresses that have parameters, as in #posts?hashtag=a&user=b. Only the server has such pages.
const queryOf = (values) => new URLSearchParams(Object.entries(values).flatMap(([name, given]) => [given].flat().filter((one) => one != null && one !== "").map((one) => [name, one])));
const addressWith = (page, values) => `#${page}?${queryOf(values)}`;
const linkWith = (page, text, values) => SERVED && el("a", { href: addressWith(page, values) }, text);
const postsLink = (filters, text = "Read the posts") => linkWith("posts", text, filters);
const postsOf = (filters, text) => postsLink(filters, text) || text; // a figure, as a link to the posts behind it
const period = (from, to) => ({ since: iso(from), until: iso(to) });

// Says that a list is cut, unless it is known to be whole. `list` names the server's whole one, and `table` its table.
function cutNote(shown, total, list, filters, table) {
  if (total != null && total <= shown) return null;
  const rest = SERVED ? linkWith("list", "See them all.", { list, ...filters }) : ["The table ", code(table), " has the rest."];
  return note(`These are the first ${number(shown)}${total == null ? "" : ` of ${number(total)}`}. `, rest);
}

// The share of two texts' pairs of letters that they have in common, from 0 to 1.
function likeness(one, other) {
  const [a, b] = [one, other].map((text) => new Set([...text].slice(1).map((letter, at) => text[at] + letter)));
  return (2 * [...a].filter((pair) => b.has(pair)).length) / (a.size + b.size || 1);
}

// `find` gives the links that match what is typed, best first, or a promise of them. Enter follows the first.
function searchBox(page, label, find) {
  const matches = el("div", { class: "chips", id: "matches", "aria-live": "polite" });
  let searching;
  async function search() {
    const typed = typedName(box.value);
    remember("search", box.value);
    const found = (await find(folded(typed))).slice(0, 10);
    if (typed === typedName(box.value)) redraw(matches, found.length || !typed ? found : link(page, SERVED ? "Nothing matches." : "Nothing here matches. See how to get it.", typed));
  }
  const keydown = (event) => event.key === "Enter" && searching.then(() => matches.querySelector("a")?.click());
  const input = () => { searching = search(); };
  const box = el("input", { type: "search", "aria-label": label, placeholder: label, value: remembered("search"), input, keydown });
  input();
  return el("div", { class: "search", role: "search" }, box, matches);
}

const nearMatches = (links) => links.length > 0 && [lead("These are the nearest:"), el("div", { class: "chips" }, links)];

const shellWord = (text) => (/^[\p{L}\p{N}_./:=@-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

// `flags` are ours, or have been through shellWord.
const command = (job, ...flags) => el("code", { class: "command" }, ["spark-hashtags", job, "--warehouse", shellWord(DATA.warehouse), ...flags].join(" "));

const RUN_THIS = SERVED ? "Run this, and the results will show here:" : "Run this, and then make the report again:";

// Why a job's results are missing, and how to get them.
function notRun(job, flags = "") {
  const reason = DATA.skipped[`${job} ${flags}`.trim()];
  if (reason) return absent("Not run: the pipeline left it out. ", reason);
  return absent(`Not run. ${RUN_THIS}`, command(job, job === "evaluate" ? flags : UNTIL));
}
