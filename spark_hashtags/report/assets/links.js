// Addresses, searches, and the commands that give what this file lacks.

const address = (page, key) => (key == null ? `#${page}` : `#${page}/${encodeURIComponent(key)}`);
const link = (page, text, key) => el("a", { href: address(page, key) }, text);

// Close to the case folding that stored hashtags have had. Both sides of a comparison go through it.
const folded = (text) => text.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("i\u0307", "i");
const typedName = (text) => text.trim().replace(/^[#＃@]/, "");

const FULL_PAGE = new Map(DATA.hashtags.map((page) => [page.hashtag, page]));
const SHORT_PAGE = new Map(DATA.short.pages.map((page) => [page.hashtag, page]));
const PERSON = new Map(DATA.users.people.map((person) => [person.user_id, person]));
const HANDLE = new Map(DATA.short.names);

const hashtagLink = (hashtag) => (SHORT_PAGE.has(hashtag) ? link("hashtags", theirs(`#${hashtag}`), hashtag) : theirs(`#${hashtag}`));
const hashtagLinks = (rows) => listed(rows.map((row) => hashtagLink(row.hashtag)));

function userLink(id) {
  const name = theirs(PERSON.get(id)?.name ?? HANDLE.get(id) ?? id);
  return PERSON.has(id) ? link("users", name, id) : name;
}

// `find` gives the links that match what is typed, best first. Enter follows the first, or opens the page of the text.
function searchBox(page, label, find) {
  const matches = el("div", { class: "chips", id: "matches", "aria-live": "polite" });
  function search() {
    const typed = typedName(box.value), found = find(folded(typed)).slice(0, 10);
    remember("search", box.value);
    redraw(matches, found.length || !typed ? found : link(page, "Nothing here matches. See how to get it.", typed));
  }
  const keydown = (event) => event.key === "Enter" && matches.querySelector("a")?.click();
  const box = el("input", { type: "search", "aria-label": label, placeholder: label, value: remembered("search"), input: search, keydown });
  search();
  return el("div", { class: "search", role: "search" }, box, matches);
}

const shellWord = (text) => (/^[\p{L}\p{N}_./:=@-]+$/u.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);
const UNTIL = `--until ${iso(DATA.as_of).slice(0, 19)}`;

// `flags` are ours, or have been through shellWord.
const command = (job, ...flags) => el("code", { class: "command" }, ["spark-hashtags", job, "--warehouse", shellWord(DATA.warehouse), ...flags].join(" "));

// Why a job's results are missing, and how to get them.
function notRun(job, flags = "") {
  const reason = DATA.skipped[`${job} ${flags}`.trim()];
  if (reason) return absent("Not run: the pipeline left it out. ", reason);
  return absent("Not run. Run this, and then make the report again:", command(job, job === "evaluate" ? flags : UNTIL));
}
