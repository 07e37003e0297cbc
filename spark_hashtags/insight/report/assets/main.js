const PAGES = new Map([
  ["load", ["Load", loadPage]],
  ["trends", ["Trends", trendsPage]],
  ["outlook", ["Outlook", outlookPage]],
  ["hashtags", ["Hashtags", hashtagsPage]],
  ["users", ["Users", usersPage]],
  ["models", ["Models", modelsPage]],
  ["papers", ["Papers", papersPage]],
]);

const show = (id, ...content) => document.getElementById(id).replaceChildren(...el("div", {}, content).childNodes);

function route() {
  const [, named, key] = location.hash.match(/^#([^/]*)\/?(.*)/) ?? [];
  const name = PAGES.has(named) ? named : "load";
  show("subtitle", `posts before ${moment(DATA.as_of)} `, DATA.load.read.synthetic && badge("synthetic data", 3));
  show("tabs", [...PAGES].map(([page, [title]]) => el("a", { href: `#${page}`, "aria-current": page === name && "page" }, title)));
  show("page", PAGES.get(name)[1](new URLSearchParams(`key=${key ?? ""}`).get("key")));
  show("footer", `Made by spark-hashtags ${DATA.version}. Times are in ${clock.zone}; weeks run from Monday in UTC.`);
}

setZone(Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC");
const zones = distinct([clock.zone, "UTC", ...Intl.supportedValuesOf("timeZone")]);
fill(document.getElementById("zone"), { change: (event) => { setZone(event.target.value); route(); } }, zones.map((zone) => el("option", {}, zone)));
addEventListener("hashchange", () => { route(); scrollTo(0, 0); });
route();
