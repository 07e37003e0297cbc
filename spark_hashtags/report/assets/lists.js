// Any list, to its end. The names are those of serve/lists.py, and the columns those of docs/tables.md.

const LIST_TITLES = {
  staged: "Surges that look staged",
  alerts: "Alerts", surges: "Surges", surge_users: "Who took part", trends: "Trending hashtags", influence: "Tests of influence",
  outlook: "Next week's hashtags, by size", risers: "Next week's hashtags, by their chance of a rise", forecasts: "Forecasts",
  posters: "Who will post it again", recommendations: "Recommendations", audiences: "Who will take it up next",
  adopters: "Who took it up, in order", drivers: "Who posted it most", groups: "Groups", distinctive: "The hashtags that set it apart",
  topics: "Topics", topic: "A topic's hashtags", communities: "Communities", members: "Members", account_groups: "Coordinated groups",
  accounts: "Accounts that act together", pairs: "Pairs that act together", files: "Files to look at", languages: "Languages",
  hashtags: "Hashtags, by posts", users: "Users, by posts",
};
const HEADINGS = { user_id: "user", other_id: "other user", user_group: "group", account_group: "coordinated group", degree: "similar users", events: "meetings" };
const UNSHOWN = ["as_of", "post_id", "example_posts", "model"];

// The cell of a column that leads somewhere.
function listLink(name, row, values) {
  const { list, offset, ...filters } = values, value = row[name];
  const span = row.started_at != null ? surgePeriod(row) : row.week != null ? period(row.week, row.week + WEEK) : {};
  const links = {
    hashtag: () => hashtagLink(value),
    user_id: () => userLink(value),
    other_id: () => userLink(value),
    topic: () => link("topics", String(value), value),
    community: () => linkWith("list", String(value), { list: "members", community: value }),
    account_group: () => linkWith("list", String(value), { list: "pairs", account_group: value }),
    user_group: () => linkWith("list", theirs(value), { list: "distinctive", group: value }),
    accounts: () => linkWith("list", number(value), { list: "accounts", account_group: row.account_group }),
    events: () => row.other_id != null && linkWith("pair", number(value), { user: row.user_id, other: row.other_id, kind: row.kind }),
    posts: () => postsLink({ ...(["users", "hashtags"].includes(list) && filters), ...span, hashtag: row.hashtag ?? values.hashtag, user: row.user_id ?? values.user, group: row.user_group ?? values.group, language: row.language ?? values.language }, number(value)),
  };
  return value != null && links[name]?.();
}

function listColumn([name, type], values) {
  const title = HEADINGS[name] ?? words(name), isNumber = /int|double|float|decimal/.test(type), isTime = type.startsWith("timestamp");
  function plain(value) {
    if (value == null) return "–";
    if (type === "bool") return value ? "yes" : "no";
    return isTime ? moment(value) : type.startsWith("date") ? utcDate(value) : isNumber ? number(value) : theirs(value);
  }
  return [title, (row) => listLink(name, row, values) || plain(row[name]), isNumber ? "number" : /time|date/.test(type) ? "date" : type === "bool" ? null : "text"];
}

function listPage(values, sent) {
  const { list, offset, ...filters } = values, title = Object.hasOwn(LIST_TITLES, list) ? LIST_TITLES[list] : "List";
  const asked = [...searchWords(filters), ...["week", "scope", "kind"].map((name) => filters[name] && [`${name} `, theirs(filters[name])]).filter(Boolean)];
  const [rows] = table(sent.rows, ...sent.columns.filter(([name]) => !UNSHOWN.includes(name)).map((column) => listColumn(column, values)));
  return [
    heading(title),
    cards(card(
      asked.length ? listed(asked, ", ") : "All of them",
      lead(`It has ${counted(sent.total, "row")}.`),
      sent.rows.length > 0 && rows,
      pager("list", values, sent.rows.length, sent.total),
      sent.total > 0 && downloadButton("the whole list", "/data/list", values),
    )),
  ];
}
