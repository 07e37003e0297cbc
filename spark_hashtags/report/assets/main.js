const PAGES = new Map([
  ["overview", ["Overview", overviewPage]],
  ["trends", ["Trends", trendsPage]],
  ["outlook", ["Outlook", outlookPage]],
  ["hashtags", ["Hashtags", hashtagsPage]],
  ["users", ["Users", usersPage]],
  ["groups", ["Groups", groupsPage]],
  ["topics", ["Topics", topicsPage]],
  ["communities", ["Communities", communitiesPage]],
  ["coordination", ["Coordination", coordinationPage]],
  ["models", ["Models", modelsPage]],
  ["papers", ["Papers", papersPage]],
  ["load", ["Load", loadPage]],
]);
const ZONE_KEY = "spark-hashtags zone";

const show = (id, ...content) => redraw(document.getElementById(id), content);
const missingPage = () => [heading("No such page"), absent("This report has no page at this address. Start at ", link("overview", "the overview"), ".")];

// A browser may forbid storage, and an address may have a broken escape.
function attempt(action, otherwise) {
  try { return action(); } catch { return otherwise; }
}

function route() {
  const [, named, key] = location.hash.match(/^#?([^/]*)\/?(.*)/), name = named.toLowerCase() || "overview";
  const [title, page] = PAGES.get(name) ?? ["No such page", missingPage];
  const byMenu = document.activeElement.matches("select") && !remembered("scroll") ? scrollY : null, scroll = remembered("scroll");
  show("subtitle", `posts before ${moment(DATA.as_of)} `, DATA.load.synthetic && badge("synthetic data", 3));
  show("tabs", [...PAGES].map(([one, [text]]) => el("a", { href: `#${one}`, "data-key": one, "aria-current": one === name && "page" }, text)));
  show("page", page(attempt(() => decodeURIComponent(key), key)));
  show("footer", `Made by spark-hashtags ${DATA.version}. Times are in ${clock.zone}; weeks run from Monday in UTC.`);
  document.title = `${title} · Hashtag report`;
  if (document.activeElement === document.body) document.getElementById("page").focus({ preventScroll: true });
  // Charts learn their widths, and so their heights, in the next frame.
  const restore = () => scrollTo(0, scroll ?? byMenu ?? 0);
  restore();
  requestAnimationFrame(() => requestAnimationFrame(() => scroll && restore()));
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
route();
