// Hashtags, periods or groups side by side. Each side is a search of the posts.

const COMPARISONS = { hashtags: "Hashtags", periods: "Periods", groups: "Groups" };
const kindOfComparison = (values) => (Object.hasOwn(COMPARISONS, values.by) ? values.by : "hashtags");

// [name, filters] of each side that the address gives.
function sidesOf(values) {
  const shared = { q: values.q }, by = kindOfComparison(values);
  if (by === "hashtags") return distinct((values.hashtags ?? "").split(/[\s,]+/).map(typedName).filter(Boolean)).map((hashtag) => [`#${hashtag}`, { hashtag, since: values.since, until: values.until }]);
  if (by === "periods") {
    const spans = ["", "2"].map((suffix) => ({ since: values[`since${suffix}`], until: values[`until${suffix}`] }));
    return spans.every((span) => span.since && span.until) ? spans.map((span) => [`${dayOf(span.since)} to ${dayOf(span.until, -1)}`, { ...shared, ...span }]) : [];
  }
  const sides = [values.a, values.b].map((side) => side?.match(/^(group|community):(.+)/s));
  return sides.every(Boolean) ? sides.map(([, kind, name]) => [kind === "group" ? groupName(name) : `community ${name}`, { ...shared, [kind]: name, since: values.since, until: values.until }]) : [];
}

function askComparison(values) {
  const sides = sidesOf(values);
  if (sides.length > 5) return { error: "Up to five hashtags can be compared." };
  return sides.length > 1 ? askOrExplain("/data/compare", { from_start: values.by === "periods", side: sides.map(([, filters]) => String(queryOf(filters))) }) : {};
}

function comparisonForm(values) {
  const by = kindOfComparison(values), about = field("Only posts matching", "q", values.q, { type: "search" });
  const groups = [...DATA.groups.map(({ name }) => [`group:${name}`, groupName(name)]), ...(DATA.groups_are_found ? [] : DATA.networks?.communities.largest ?? []).map(({ community }) => [`community:${community}`, `community ${community}`])];
  if (by === "groups" && groups.length < 2) return absent("There are no groups yet. Run one of these:", command("trends", UNTIL, "--group-by COLUMN"), command("networks", UNTIL));
  const menu = (label, name, start) => el("label", {}, label, el("select", { name, "data-key": name }, groups.map(([value, text], at) => el("option", { value, selected: values[name] ? value === values[name] : at === start }, text))));
  const fields = {
    hashtags: () => [field("Two to five hashtags", "hashtags", values.hashtags, { class: "long", required: "" }), periodFields(values.since, values.until)],
    periods: () => [el("fieldset", {}, el("legend", {}, "One period"), periodFields(values.since, values.until)), el("fieldset", {}, el("legend", {}, "The other"), periodFields(values.since2, values.until2, "2")), about],
    groups: () => [menu("One group", "a", 0), menu("The other", "b", 1), about, periodFields(values.since, values.until)],
  }[by]();
  const change = (form) => ({ ...form, by, since: startOfDay(form.since), until: startOfDay(form.until, 1), since2: startOfDay(form.since2), until2: startOfDay(form.until2, 1) });
  return addressForm("compare", "Compare", fields, change);
}

function comparePage(values, sent) {
  const by = kindOfComparison(values), named = sidesOf(values);
  const top = [
    heading("Compare"),
    el("div", { class: "chips" }, Object.entries(COMPARISONS).map(([kind, text]) => (kind === by ? bold(text) : linkWith("compare", text, { by: kind })))),
    comparisonForm(values),
  ];
  if (sent.error) return [top, absent(sent.error)];
  if (!sent.sides) return [top, note(by === "periods" ? "Give both ends of both periods." : by === "groups" ? "Choose two groups, and press Compare." : "Name at least two.")];
  const sides = sent.sides.map((side, at) => ({ ...side, at, name: named[at][0], filters: named[at][1], users: sent.shared[at][at] }));
  if (!sides.some((side) => side.posts)) return [top, absent("No post is in any of them.")];
  return [top, cards(curvesCard(sides, sent, by), sharedCard(sides, sent.shared)), cards(sides.map((side) => apartCard(side, sent.sample)))];
}

function curvesCard(sides, { step, starts }, by) {
  const most = sides.reduce((a, b) => (b.posts > a.posts ? b : a)), yTitle = `posts in each ${stepName(step)}`;
  // Periods are drawn from their own starts, one over the other.
  const [unit, unitName] = step >= DAY ? [DAY, "days"] : [HOUR, "hours"];
  const place = (at) => (by === "periods" ? Number((at / unit).toFixed(3)) : at);
  const length = ({ filters }) => Math.min(instantOf(filters.until), DATA.load.last + 1) - instantOf(filters.since);
  const isCut = ({ filters }) => by === "periods" && (instantOf(filters.until) > DATA.load.last + DAY || instantOf(filters.since) < DATA.load.first - DAY);
  const series = sides.map((side) => ({ name: side.name, points: side.counts.map((posts, at) => [place(starts[at]), posts]).filter((_, at) => by !== "periods" || starts[at] < length(side)) }));
  return card(
    ["Posts over time: ", listed(sides.map((side) => theirs(side.name))), sides[0].filters.q && [", matching ", code(sides[0].filters.q)]],
    lead(theirs(most.name), ` has the most posts, ${number(most.posts)}.`),
    sides.filter(isCut).map((side) => absent("The archive covers only a part of ", theirs(side.name), ".")),
    note("These are counts, so they also rise where the archive itself grows."),
    lineChart(series, by === "periods" ? { x: "number", xTitle: `${unitName} from the start`, yTitle } : { x: step >= DAY ? "date" : "time", yTitle }),
  );
}

function sharedCard(sides, shared) {
  const pairs = sides.flatMap((one) => sides.slice(one.at + 1).map((other) => ({ one, other, both: shared[one.at][other.at] })));
  const closest = pairs.reduce((a, b) => (b.both > a.both ? b : a));
  return card(
    "Users, and those they share",
    lead(closest.both ? [theirs(closest.one.name), " and ", theirs(closest.other.name), ` share ${counted(closest.both, "user")}.`] : "They share no user."),
    table(
      sides,
      ["Side", (side) => theirs(side.name), "text"],
      ["Posts", (side) => postsOf(side.filters, number(side.posts)), "number"],
      ["Users", (side) => number(side.users), "number"],
    ),
    table(
      pairs,
      ["One", (pair) => theirs(pair.one.name), "text"],
      ["The other", (pair) => theirs(pair.other.name), "text"],
      ["Users of both", (pair) => number(pair.both), "number"],
      ["Of the users of either", (pair) => percent(pair.both / (pair.one.users + pair.other.users - pair.both || 1)), "number"],
    ),
  );
}

function apartCard({ name, filters, posts, words: found, hashtags }, sample) {
  const title = ["What sets ", theirs(name), " apart"], searched = (term) => ({ ...filters, q: `${filters.q ?? ""} ${term}`.trim() });
  if (!found.length && !hashtags.length) return card(title, lead(posts ? "Nothing stands out against the posts of the other sides." : "It has no posts."));
  const terms = (rows, what, sign) =>
    rows.length > 0 && table(
      rows,
      [what, (row) => postsLink(searched(sign + row.term), theirs(sign + row.term)), "text"],
      ["Of its posts", (row) => percent(row.share), "number"],
      ["Of the others'", (row) => percent(row.other_share), "number"],
      ["z", (row) => fixed(row.z, 1), "number"],
    );
  return card(
    title,
    lead("It says ", listed((found.length ? found : hashtags).slice(0, 3).map((row) => theirs(`“${row.term}”`))), " more than the others do."),
    terms(found, "Word", ""),
    terms(hashtags, "Hashtag", "#"),
    note(
      `These are the strongest of those with at least twice the odds here. z is the difference of the two shares over its standard error, with every post taken as independent, so one busy account can raise it. `,
      posts > sample && `The words are counted in a random ${number(sample)} of its ${counted(posts, "post")}.`,
    ),
  );
}
