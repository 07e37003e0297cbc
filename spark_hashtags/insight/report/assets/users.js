function usersPage(key) {
  const { people } = DATA.users;
  const person = PERSON.get(key) ?? people[0];
  const matches = el("div", { class: "chips", id: "matches", "aria-live": "polite" });
  const folded = (text) => text.normalize("NFKC").toLowerCase();
  function search(typed) {
    const sought = folded(typed).trim().replace(/^@/, "");
    const spellings = (one) => [one.name ?? "", one.user_id].map(folded);
    const exact = people.filter((one) => sought && spellings(one).includes(sought));
    const found = distinct([...exact, ...people.filter((one) => spellings(one).some((text) => text.includes(sought)))]);
    matches.replaceChildren(...(found.length ? found.slice(0, 8).map((one) => userLink(one.user_id)) : [aside("Nobody here matches.")]));
  }
  const box = el("input", {
    type: "search",
    "aria-label": "Name or id",
    placeholder: "Name or id",
    input: () => search(box.value),
    keydown: (event) => event.key === "Enter" && matches.querySelector("a")?.click(),
  });
  search("");
  return [
    el("h1", {}, "Look up a user"),
    box,
    people.length < DATA.load.users &&
      note(`This file holds ${number(people.length)} of ${number(DATA.load.users)} users: the most active, and those named on its pages. The tables have everyone.`),
    matches,
    el("h1", { id: "person" }, el("bdi", {}, person.name ?? person.user_id), person.group != null && [" · ", el("bdi", {}, person.group)]),
    facts(
      ["Posts", number(person.posts)],
      ["In the last 12 weeks", number(person.recent)],
      ["Record starts", localDate(person.first)],
      ["Last post", localDate(person.last)],
    ),
    cards(listCard(person, "any", "Likely to post"), listCard(person, "new", "Likely to post for the first time")),
    cards(profileCard(person), habitsCard(person)),
  ];
}

function listCard(person, scope, title) {
  if (DATA.cutoffs.recommend == null) return card(title, notRun("recommend"));
  const rows = person.lists.filter((row) => row[0] === scope);
  if (!rows.length) return card(title, absent("There is nothing to recommend to this user."));
  return card(
    title,
    note(`In the ${DATA.users.days} days from ${localDate(DATA.cutoffs.recommend)}, by the model ${DATA.users.model}.`),
    table(
      rows,
      ["Hashtag, and why", ([, hashtag, , reason]) => [hashtagLink(hashtag), aside(reason)], "text"],
      DATA.users.model === "ranker" ? ["Chance", (row) => percent(row[2]), "number"] : ["Score", (row) => number(row[2]), "number"],
    ),
  );
}

function profileCard({ profile: [values] }) {
  if (DATA.cutoffs.dimensions == null) return card("Profile", notRun("dimensions"));
  if (!values) return card("Profile", absent("This user has no posts in the weeks that were profiled."));
  const rows = Object.entries(DATA.users.typical).map(([name, typical], index) => ({ name, typical, value: values[index] }));
  return card(
    "Profile",
    note("The mean of each weekly dimension, from 0 to 1. A dash means that the archive cannot show it."),
    table(
      rows,
      ["Dimension", (row) => words(row.name)],
      ["The tick is everyone's", (row) => track(0, row.value != null && ["bar", 0, row.value], ["tick", row.typical]), "wide"],
      ["Mean", (row) => fixed(row.value, 2), "number"],
    ),
  );
}

function habitsCard({ hashtags }) {
  const title = "Most used so far";
  if (!hashtags.length) return card(title, absent("This user has posted no hashtag."));
  return card(
    title,
    table(
      hashtags,
      ["Hashtag", ([hashtag]) => hashtagLink(hashtag)],
      ["", ([, posts]) => track(0, ["bar", 0, posts / hashtags[0][1]]), "wide"],
      ["Posts", ([, posts]) => number(posts), "number"],
    ),
  );
}
