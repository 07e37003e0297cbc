// Each page is [its tab, what draws it, what it asks of the server]. A page whose tab is null is reached by links.
const SERVED_PAGES = [
  ["now", ["Now", nowPage, () => ask("/data/now")]],
  ["posts", ["Posts", postsPage, (values) => askOrExplain("/api/posts", values)]],
  ["compare", ["Compare", comparePage, askComparison]],
  ["write", ["Write", writePage]],
  ["list", [null, listPage, (values) => ask("/data/list", values)]],
  ["pair", [null, pairPage, (values) => ask("/data/pair", values)]],
];
const PAGES = new Map([
  ["overview", ["Overview", overviewPage]],
  ...(SERVED ? SERVED_PAGES : []),
  ["surges", ["Surges", surgesPage]],
  ["trends", ["Trends", trendsPage]],
  ["outlook", ["Outlook", outlookPage]],
  ["hashtags", ["Hashtags", hashtagsPage, (name) => ask("/data/hashtag", { name })]],
  ["users", ["Users", usersPage, (name) => ask("/data/user", { name })]],
  ["groups", ["Groups", groupsPage]],
  ["topics", ["Topics", topicsPage, (key) => /^\d{1,9}$/.test(key) && ask("/data/topic", { number: key })]],
  ["communities", ["Communities", communitiesPage]],
  ["coordination", ["Coordination", coordinationPage]],
  ["models", ["Models", modelsPage]],
  ["papers", ["Papers", papersPage]],
  ["load", ["Load", loadPage]],
  ["methods", ["Methods", methodsPage]],
  ...(SERVED ? [["api", ["API", apiPage, () => ask("/api/openapi.json")]]] : []),
]);
const ZONE_KEY = "spark-hashtags zone", RENEW_MILLISECONDS = 3_000;

const show = (id, ...content) => redraw(document.getElementById(id), content);
const missingPage = () => [heading("No such page"), absent("There is no page at this address. Start at ", link("overview", "the overview"), ".")];
const emptyPage = () => [heading("No posts yet"), absent("This page will show them as soon as the first are stored.")];

// The address's page, and what follows its name: parameters for the server's own pages, and else a key.
function addressed() {
  const [, named, rest] = location.hash.match(/^#?([^/?]*)[/?]?(.*)/), name = named.toLowerCase() || "overview";
  const hasParameters = SERVED_PAGES.some(([one]) => one === name);
  return [name, hasParameters ? Object.fromEntries(new URLSearchParams(rest)) : attempt(() => decodeURIComponent(rest), rest)];
}

let visits = 0;

async function route() {
  const [name, key] = addressed(), [, page, asks] = PAGES.get(name) ?? [null, missingPage], visit = ++visits;
  if (!SERVED) return draw(name, () => page(key));
  document.getElementById("page").ariaBusy = true;
  let content;
  try {
    const [sent] = await Promise.all([asks?.(key), renewCommon()]);
    content = DATA.is_empty ? emptyPage : () => page(key, sent || undefined);
  } catch (error) {
    content = () => [heading("This cannot be shown"), absent(error.message)];
  }
  if (visit !== visits) return; // the reader has gone on
  draw(name, content);
  document.getElementById("page").ariaBusy = false;
}

function draw(name, content) {
  const byMenu = document.activeElement.matches("select") && !remembered("scroll") ? scrollY : null, scroll = remembered("scroll");
  show("subtitle", DATA.load && [`posts before ${moment(DATA.as_of)} `, DATA.load.synthetic && badge("synthetic data", 3)]);
  show("tabs", [...PAGES].map(([one, [text]]) => text && el("a", { href: `#${one}`, "data-key": one, "aria-current": one === name && "page" }, text)));
  show("page", content());
  show("footer", `Made by spark-hashtags ${DATA.version}. Times are in ${clock.zone}; weeks run from Monday in UTC.`);
  document.title = `${PAGES.get(name)?.[0] ?? document.querySelector("h1").textContent} · Hashtag report`;
  if (document.activeElement === document.body) document.getElementById("page").focus({ preventScroll: true });
  // Charts learn their widths, and so their heights, in the next frame.
  const restore = () => scrollTo(0, scroll ?? byMenu ?? 0);
  restore();
  requestAnimationFrame(() => requestAnimationFrame(() => scroll && restore()));
}

// Only Now redraws itself, and not under the reader's hands: other pages are being read or filled in.
async function renewNow() {
  const isInUse = document.activeElement.matches("main *:not(h1)") || !getSelection().isCollapsed;
  if ((addressed()[0] === "now" || DATA.is_empty) && !document.hidden && !isInUse) {
    const { snapshot } = await askOrExplain("/data/version");
    if (snapshot !== DATA.snapshot) { keepScroll(); await route(); }
  }
  setTimeout(renewNow, RENEW_MILLISECONDS);
}

function changeZone({ target: { value } }) {
  attempt(() => localStorage.setItem(ZONE_KEY, value));
  remember("scroll", scrollY);
  setZone(value);
  route();
}

const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
const zones = distinct([ownZone, "UTC", ...Intl.supportedValuesOf("timeZone")]);
setZone(zones.find((zone) => zone === attempt(() => localStorage.getItem(ZONE_KEY))) ?? ownZone);
fill(document.getElementById("zone"), { change: changeZone }, zones.map((zone) => el("option", { selected: zone === clock.zone }, zone)));

// Browsers limit how often the history may be written, so the position is kept when scrolling pauses, or on leaving.
let pause;
const keepScroll = () => { clearTimeout(pause); remember("scroll", scrollY); };
history.scrollRestoration = "manual";
addEventListener("scroll", () => { clearTimeout(pause); pause = setTimeout(keepScroll, 150); });
for (const event of ["click", "change", "beforeunload"]) addEventListener(event, keepScroll, true);
addEventListener("hashchange", route);
absorb(DATA);
if (SERVED) {
  takeToken();
  setTimeout(renewNow, RENEW_MILLISECONDS);
}
route();
