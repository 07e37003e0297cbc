// Requests to `serve`. The file makes none.

const TOKEN_KEY = "spark-hashtags token";
let token;

// The link carries the token. It is kept for this origin alone, and taken out of the address.
function takeToken() {
  const given = new URLSearchParams(location.search).get("token");
  if (given) attempt(() => localStorage.setItem(TOKEN_KEY, given));
  token = given ?? attempt(() => localStorage.getItem(TOKEN_KEY));
  history.replaceState(history.state, "", `/${location.hash || (location.pathname.startsWith("/api") ? "#api" : "")}`);
}

async function request(path, values = {}) {
  const lost = () => { throw new Error("The server does not answer. Start it again, and open the link that it prints."); };
  const answer = await fetch(`${path}?${queryOf(values)}`, { headers: { Authorization: `Bearer ${token}` } }).catch(lost);
  if (!answer.ok) throw new Error((await answer.json().catch(() => ({}))).error ?? `The server failed, with status ${answer.status}.`);
  return answer;
}

async function ask(path, values) {
  const content = await (await request(path, values)).json();
  absorb(content);
  return content;
}

// A page with a form shows a refusal beside the form, so that the request can be mended.
const askOrExplain = (path, values) => ask(path, values).catch((error) => ({ error: error.message }));

async function askMatches(kind, text) {
  const sent = await askOrExplain("/data/matches", { kind, text });
  return sent.hashtags_found ?? sent.accounts ?? [];
}

// Bring DATA up to the warehouse's newest commit.
async function renewCommon() {
  if (DATA.snapshot == null || (await ask("/data/version")).snapshot !== DATA.snapshot) Object.assign(DATA, { is_empty: false }, await ask("/data/common"));
}

function downloadButton(what, path, values) {
  const said = aside();
  const button = saveButton("csv", what, async () => (await request(path, { ...values, offset: null, format: "csv" })).blob(), (error) => redraw(said, error.message));
  return el("div", { class: "tools", "aria-live": "polite" }, said, button);
}

const PAGE_ROWS = 50;

function pager(page, values, shown, total) {
  const offset = Number(values.offset ?? 0), to = (text, at) => linkWith(page, text, { ...values, offset: at || null });
  if (!total) return null;
  return el(
    "p",
    { class: "pager" },
    offset > 0 && [to("First", 0), to("Previous", Math.max(0, offset - PAGE_ROWS))],
    aside(shown ? `${number(offset + 1)} to ${number(offset + shown)} of ${number(total)}` : `There are only ${number(total)}.`),
    offset + shown < total && [to("Next", offset + PAGE_ROWS), to("Last", PAGE_ROWS * Math.floor((total - 1) / PAGE_ROWS))],
  );
}

// A form whose values go into the address. `change` makes the address's values of the form's.
function addressForm(page, action, fields, change = (values) => values) {
  function submit(event) {
    event.preventDefault();
    location.hash = addressWith(page, change(Object.fromEntries(new FormData(event.target))));
  }
  return el("form", { class: "controls", submit }, fields, el("button", { type: "submit", class: "main", "data-key": "submit" }, action));
}

const field = (label, name, value, more = {}) => el("label", {}, label, el("input", { name, value, "data-key": name, ...more }));

// A day in a form is the reader's. An address holds instants, so that it means the same in every zone.
const instantOf = (text) => Date.parse(/T.*(Z|[+-]\d\d:?\d\d)$|^[^T]*$/.test(text) ? text : `${text}Z`) / 1000;
const startOfDay = (day, days = 0) => day && iso(fromWall(Date.parse(day) / 1000 + days * DAY));
const dayOf = (instant, seconds = 0) => (instant && !isNaN(instantOf(instant)) ? localDate(instantOf(instant) + seconds) : "");
const periodFields = (since, until, suffix = "") => [
  field("From", `since${suffix}`, dayOf(since), { type: "date" }),
  field("To, inclusive", `until${suffix}`, dayOf(until, -1), { type: "date" }),
];
