const USER_DIMENSIONS = {
  activeness: "how much they post",
  sentiment: "how positive their posts are",
  disturbance: "words of negative emotion, anxiety and sadness",
  dominance: "words of power and certainty",
  openness: "how varied and novel their hashtags are",
  influence: "how much others pass on their posts",
  passivity: "how little they pass on others' posts",
  textual_sociability: "social words",
  popularity: "their followers",
  gregariousness: "the accounts that they follow",
  reciprocity: "ties that run both ways",
};

// Without a follow list, these two count what the posts report, or else ties of reposts, replies and mentions.
const WITHOUT_FOLLOWS = {
  popularity: "how many accounts attend to them",
  gregariousness: "how many accounts they attend to",
};
const hasFollows = () => DATA.load.followed.accounts > 0;
const dimensionMeaning = (name) => (!hasFollows() && WITHOUT_FOLLOWS[name]) || USER_DIMENSIONS[name];

const spellings = (person) => [person.name ?? "", person.user_id].map(folded);

// The ids of the people whose handle, id or listed names are most like a folded text. The server's page has its own.
function likeUsers(sought) {
  const parts = sought.split(/[\s,._-]+/).filter(Boolean);
  function score(person) {
    const texts = [...spellings(person), folded(person.other_names)], found = parts.filter((part) => texts.some((text) => text.includes(part)));
    if (!sought || spellings(person).includes(sought)) return 3;
    return found.some((part) => part.length > 2) || found.length === parts.length ? 1 + found.join("").length / sought.length : likeness(texts[0], parts.join(""));
  }
  const scored = DATA.users.people.map((person) => [score(person), person.user_id]).filter(([value]) => value >= 0.5);
  return scored.sort((a, b) => b[0] - a[0]).slice(0, 10).map(([, id]) => id);
}

// `sent` is the server's answer for this address.
function usersPage(key, sent) {
  const { people } = DATA.users, typed = typedName(key);
  const person = SERVED ? PERSON.get(sent.user_id) : key ? PERSON.get(key) ?? people.find((one) => spellings(one).includes(folded(typed))) : people[0];
  const find = async (sought) => (SERVED ? await askMatches("users", sought) : likeUsers(sought)).map(userLink);
  return [
    searchBox("users", "Find a user by name or id", find),
    person ? personPage(person) : [missingUser(typed), nearMatches((sent?.accounts ?? likeUsers(folded(typed))).map(userLink))],
    SERVED && note(linkWith("list", "All users", { list: "users" })),
  ];
}

function missingUser(name) {
  const literal = (text) => `'${text.replace(/[\\']/g, "\\$&")}'`, held = PERSON.size;
  const [columns, source] = DATA.cutoffs.recommend == null ? ["*", "users"] : ["scope, rank, hashtag, score, reason", "users JOIN latest_recommendations USING (user_id)"];
  const query = `SELECT ${columns} FROM ${source} WHERE user_id = ${literal(name)} OR lower(user_name) = ${literal(name.toLowerCase())}`;
  return [
    heading(theirs(name)),
    SERVED || held >= DATA.load.users
      ? absent("No author has exactly this handle or id.")
      : absent(`This report has no page for this user. It holds ${number(held)} of ${number(DATA.load.users)}: the most active, and those that its pages name. The tables have everyone:`, command("sql", shellWord(query))),
  ];
}

function personPage(person) {
  return [
    el("h1", { id: "person" }, theirs(person.name ?? person.user_id), person.group != null && [" · ", theirs(groupName(person.group))]),
    lead(
      person.other_names && [theirs(person.other_names), ". "],
      postsOf({ user: person.user_id }, counted(person.posts, "post")), ` from ${localDate(person.first)} to ${localDate(person.last)}, with ${number(person.recent)} in the last 12 weeks.`,
    ),
    DATA.users.cut_at && note(`To keep this file small, each list has only its first ${DATA.users.cut_at} hashtags. The tables have the rest.`),
    cards(listCard(person, "any", "Likely to post"), listCard(person, "new", "Likely to post for the first time")),
    cards(profileCard(person), habitsCard(person)),
  ];
}

function listCard(person, scope, title) {
  if (DATA.cutoffs.recommend == null) return card(title, notRun("recommend"));
  const rows = person.lists.filter((row) => row[0] === scope), isChance = DATA.users.model === "ranker";
  if (!rows.length) return card(title, absent("There is nothing to recommend to this user."));
  return card(
    title,
    lead(hashtagLink(rows[0][1]), " is the likeliest", isChance && rows[0][2] != null && `, with a chance of ${percent(rows[0][2])}`, ` in the ${DATA.users.days} days from ${localDate(DATA.cutoffs.recommend)}.`),
    table(
      rows,
      ["Hashtag, and why", ([, hashtag, , reason]) => [hashtagLink(hashtag), aside(reason)], "text"],
      isChance ? ["Chance", (row) => percent(row[2]), "number"] : ["Score", (row) => number(row[2]), "number"],
    ),
    rows.length >= TOP && cutNote(TOP, null, "recommendations", { user: person.user_id, scope }, "recommendations"),
    !isChance && note(`The scores are those of the model ${DATA.users.model}, and only order this list.`),
    rows.some((row) => row[2] == null) && note("A fallback has no figure. It is what the user and others who write their language have posted lately."),
  );
}

function profileCard({ profile: [values] }) {
  if (DATA.cutoffs.dimensions == null) return card("Profile", notRun("dimensions"));
  if (!values) return card("Profile", absent("This user has no posts in the weeks that were profiled."));
  const rows = Object.entries(DATA.users.typical).map(([name, typical], index) => ({ name, typical, value: values[index] }));
  const gap = (row) => (row.value ?? row.typical) - row.typical, odd = rows.reduce((a, b) => (Math.abs(gap(b)) > Math.abs(gap(a)) ? b : a));
  return card(
    "Profile",
    lead(gap(odd) ? `This user stands out most for ${gap(odd) > 0 ? "high" : "low"} ${words(odd.name)}.` : "This user is like everyone."),
    table(
      rows,
      ["Dimension", (row) => [words(row.name), aside(dimensionMeaning(row.name))], "text"],
      ["Against all", (row) => bar(row.value, 0, row.typical), "wide"],
      ["User", (row) => fixed(row.value, 2), "number"],
      ["All", (row) => fixed(row.typical, 2), "number"],
    ),
    note("Each is a mean over the weeks, from 0 to 1. A dash means that the archive cannot show it."),
  );
}

function habitsCard({ user_id: user, hashtags }) {
  const title = "Most used so far";
  if (!hashtags.length) return card(title, absent("This user has posted no hashtag."));
  return card(
    title,
    lead(hashtagLink(hashtags[0][0]), ` leads, with ${counted(hashtags[0][1], "post")}.`),
    table(hashtags, ["Hashtag", ([hashtag]) => hashtagLink(hashtag), "text"], ["Against the first", ([, posts]) => bar(posts / hashtags[0][1]), "wide"], ["Posts", ([hashtag, posts]) => postsOf({ hashtag, user }, number(posts)), "number"]),
    hashtags.length >= TOP && cutNote(TOP, null, "hashtags", { user }, "posts"),
  );
}
