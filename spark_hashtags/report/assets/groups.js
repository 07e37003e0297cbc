const groupName = (name) => (name == null ? (DATA.group_by ? "no group" : "everyone") : /^\d+$/.test(name) ? `${DATA.group_by} ${name}` : name);

function groupsPage() {
  const title = heading("What sets each group apart?");
  if (!DATA.groups.length) {
    return [title, absent("Everyone is in one group. This command groups them by community; to use a column of your users file, give its name instead:", command("trends", UNTIL, "--group-by community"))];
  }
  return [
    title,
    lead("The users are grouped by ", theirs(DATA.group_by), ". The largest groups are ", listed(DATA.groups.map((group) => [theirs(groupName(group.name)), ` (${number(group.users)})`])), "."),
    DATA.group_sizes.length >= 12 && cutNote(DATA.groups.length, null, "groups", {}, "spread_weeks"),
    withMenus("groups", (menu) => {
      const [at, element] = menu("Group", DATA.groups.map((group, index) => [index, groupName(group.name)]));
      const { name, hashtags, trends } = DATA.groups[at], trending = ["Trending in ", theirs(groupName(name))];
      return [
        controls(element),
        SERVED && lead(postsLink({ group: name }, "Read its posts"), ", or ", linkWith("compare", "compare it with another group", { by: "groups", a: `group:${name}` }), "."),
        cards(
          distinctiveCard(groupName(name), hashtags, DATA.groups_are_found, { group: name }),
          trends.length
            ? card(trending, lead(`In the week of ${utcDate(trends[0].week)}, `, weekSentence(trends)), trendTable(trends, trends[0].week, { group: name }), cutNote(trends.length, null, "trends", { group: name, week: utcDate(trends[0].week) }, "group_trending"), scoreNote())
            : card(trending, lead("No hashtag has two of its users in one week.")),
        ),
      ];
    }),
  ];
}

function distinctiveCard(name, rows, isFound, filters) {
  const title = ["What sets ", theirs(name), " apart"];
  if (!rows.length) return card(title, lead("No hashtag is more common here than outside."));
  const [top] = rows;
  return card(
    title,
    lead(top.low <= 0 && "Nothing sets it apart beyond chance. ", hashtagLink(top.hashtag), ` was posted by ${number(top.users)} of its ${counted(top.group_users, "user")}, and by ${number(top.other_users)} outside it.`),
    intervalChart(rows.map((row) => ({ name: `#${row.hashtag}`, value: row.log_odds, low: row.low, high: row.high, plain: row.low <= 0 })), "log odds ratio"),
    note("The log odds ratio compares the odds of having posted a hashtag inside and outside: 0 is alike, and 2.3 is ten times the odds. Lines are 95% intervals."),
    isFound && note(bold("This describes the community, and tests nothing."), " It was found from these same hashtags, so even random posts would give intervals above 0."),
    table(
      rows,
      ["Hashtag", (row) => hashtagLink(row.hashtag), "text"],
      ["Users inside", (row) => postsOf({ hashtag: row.hashtag, ...filters }, number(row.users)), "number"],
      ["Share inside", (row) => percent(row.users / row.group_users), "number"],
      ["Users outside", (row) => number(row.other_users), "number"],
    ),
    rows.length >= TOP && cutNote(TOP, null, "distinctive", filters, "group" in filters ? "group_hashtags" : "community_hashtags"),
  );
}
