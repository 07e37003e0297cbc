// The pages of topics, communities and coordination.

const networkWarnings = (part) => DATA.networks.warnings.filter((line) => line.includes(`table ${part} `) || (part === "coordination" && !line.includes("the table "))).map((line) => absent(line));
const periodNote = () => DATA.networks?.weeks > 0 && note(`Topics, communities and coordination cover only the last ${counted(DATA.networks.weeks, "week")}. For all weeks, run:`, command("networks", UNTIL, "--weeks none"));
const pictureNote = ({ nodes }, total, noun) => note(`It shows ${number(nodes.length)} of ${counted(total, noun)}, each with its strongest lines only.`);
const exportNote = (network) => note("For the whole network, in a file that Gephi opens, run:", command(`export ${network}`, UNTIL, `--out ${network}.gexf`));

// `sent` is the server's answer for this address.
function topicsPage(key, sent) {
  const title = [heading("Which hashtags travel together?"), periodNote()];
  if (!DATA.networks) return [title, notRun("networks")];
  const { count, largest, picture } = DATA.networks.topics;
  if (!count) return [title, networkWarnings("topics")];
  const name = (number) => `${number}: #${largest.find((one) => one.topic === number).hashtags[0].hashtag}`;
  const isListed = !key || largest.some((one) => String(one.topic) === key);
  const shown = key ? [...largest, ...(sent?.topics ?? [])].find((one) => String(one.topic) === key) : largest[0];
  const options = largest.map(({ topic }) => [topic, name(topic)]), go = (topic) => { location.hash = address("topics", topic); };
  return [
    title,
    lead(`The hashtags fall into ${counted(count, "topic")}. A topic is a cluster of hashtags that people put in the same posts.`),
    controls(choice("Topic", isListed ? options : [[largest[0].topic, "choose one"], ...options], shown?.topic, go)),
    cards(
      shown ? topicCard(shown) : absent("This report does not hold topic ", theirs(key), ". The table ", code("topics"), " has them all."),
      card(
        "The network of the largest topics",
        lead("These are the leading hashtags of each, sized by their users. A line joins two that are often in one post."),
        networkChart(picture, name, "users"),
        exportNote("hashtags"),
      ),
    ),
    cards(
      card(
        "The largest topics",
        lead("The largest, by its hashtags' users, is led by ", hashtagLinks(largest[0].hashtags.slice(0, 3)), "."),
        table(
          largest,
          ["Topic", (row) => link("topics", `Topic ${row.topic}`, row.topic)],
          hashtagsColumn("Led by", (row) => row.hashtags),
          ["Hashtags", (row) => number(row.size), "number"],
          ["Posts", (row) => postsOf({ topic: row.topic }, number(row.posts)), "number"],
        ),
        cutNote(largest.length, count, "topics", {}, "topics"),
      ),
    ),
  ];
}

function topicCard({ topic, size, posts, hashtags, weeks }) {
  const peak = weeks.reduce((a, b) => (b[1] > a[1] ? b : a), [DATA.as_of, 0]), every = everyWeek(weeks.length ? weeks : [peak]);
  return card(
    `Topic ${topic}, week by week`,
    lead(`Its ${counted(size, "hashtag")} are in ${counted(posts, "post")}. It peaked in the week of ${utcDate(peak[0])}, with ${number(peak[1])}.`),
    lineChart([{ name: "posts", points: every }], { x: "date", yTitle: "posts in the week", open: wave(every, 0.9, 4 * WEEK), named: peak[0], height: 300 }),
    el("div", { class: "chips" }, hashtags.map((row) => hashtagLink(row.hashtag))),
    cutNote(hashtags.length, size, "topic", { topic }, "topics"),
  );
}

function communitiesPage() {
  const title = [heading("Who forms a camp?"), periodNote()];
  if (!DATA.networks) return [title, notRun("networks")];
  const { count, users, largest, picture } = DATA.networks.communities;
  function name(number) {
    const [top] = largest.find((row) => row.community === number).hashtags;
    return top ? `${number}: #${top.hashtag}` : String(number);
  }
  if (!count) return [title, networkWarnings("communities")];
  return [
    title,
    lead(`${counted(users, "user")} fall into ${count === 1 ? "one community" : `${number(count)} communities`}. A community is a cluster of users who post the same hashtags and address the same accounts.`),
    cards(
      card(
        "The network of the largest communities",
        lead("These are the most typical users of each. A line joins two who are alike."),
        networkChart(picture, name, "similar users"),
        pictureNote(picture, users, "user"),
        exportNote("users"),
      ),
      card(
        "The largest communities",
        lead(`The first has ${counted(largest[0].users, "user")}, or ${percent(largest[0].users / users)} of all.`),
        table(
          largest,
          ["Community", (row) => row.community],
          hashtagsColumn("Set apart by", (row) => row.hashtags.filter((one) => one.low > 0)),
          ["Users", (row) => number(row.users), "number"],
        ),
        cutNote(largest.length, count, "communities", {}, "communities"),
      ),
    ),
    withMenus("communities", (menu) => {
      const [at, element] = menu("Community", largest.map((row, index) => [index, name(row.community)]));
      const { community, hashtags } = largest[at];
      return [controls(element), cards(membersCard(largest[at]), distinctiveCard(`community ${community}`, hashtags, true, { community }))];
    }),
  ];
}

function membersCard({ community, users, members }) {
  return card(
    `Who is in community ${community}`,
    lead(`It has ${counted(users, "user")}. The most typical come first. `, postsLink({ community }, "Read their posts.")),
    table(members, ["User", userLink, "text"]),
    cutNote(members.length, users, "members", { community }, "communities"),
  );
}

const SHARED = { repost: "reposted the same post", text: "posted the same text", link: "posted the same link", hashtag: "took up the same new hashtag", caption: "posted nearly the same words" };

function coordinationPage() {
  const title = [heading("Do accounts act together?"), periodNote()];
  if (!DATA.networks) return [title, notRun("networks")];
  const { groups, accounts, largest, picture } = DATA.networks.coordination, within = duration(DATA.networks.within);
  const answer = groups
    ? `Yes: ${counted(accounts, "account")}, in ${counted(groups, "group")}, act within ${within} of each other more often than chance explains.`
    : DATA.networks.coordination.without_findings;
  return [
    title,
    lead(answer),
    note(
      "Two accounts meet when they repost one post, post the same link or nearly the same text, or take up one hashtag, within that time. ",
      bold("This is evidence of acting together, not of intent:"), " a newsroom, a shared scheduler or one person's two accounts look the same.",
    ),
    networkWarnings("coordination"),
    cutNote(largest.length, groups, "account_groups", {}, "coordination"),
    !groups && absent("A longer window can find slower campaigns:", command("networks", UNTIL, `--within ${Math.min(WEEK, 15 * DATA.networks.within)}s`)),
    groups > 0 && cards(
      card("The network of the largest groups", lead("A line joins two accounts that act together."), networkChart(picture, (number) => `group ${number}`, "meetings"), pictureNote(picture, accounts, "account"), exportNote("coordination")),
      largest.map(coordinatedCard),
    ),
  ];
}

function coordinatedCard({ group, size, accounts, pairs }) {
  const [closest] = pairs, pair = (row) => ({ user: row.user_id, other: row.other_id, kind: row.kind });
  return card(
    `Group ${group}`,
    lead(
      `It has ${counted(size, "account")}. Its closest pair ${SHARED[closest.kind]} on ${counted(closest.events, "occasion")}, where chance would give ${number(closest.expected)}. `,
      postsLink({ account_group: group }, "Read its accounts' posts."),
    ),
    el("div", { class: "chips" }, accounts.map(userLink)),
    cutNote(accounts.length, size, "accounts", { account_group: group }, "coordination"),
    table(
      pairs,
      ["Pair, and an example", (row) => [userLink(row.user_id), " and ", userLink(row.other_id), ` ${SHARED[row.kind]}`, row.created_at != null && aside(`${moment(row.created_at)}: `, quoted(row.text))], "text",
        { Account: (row) => userName(row.user_id), "Other account": (row) => userName(row.other_id), Kind: (row) => row.kind, [`Example's time (${clock.zone})`]: (row) => row.created_at && moment(row.created_at), Example: (row) => row.text }],
      ["Meetings", (row) => linkWith("pair", number(row.events), pair(row)) || number(row.events), "number"],
      ["By chance", (row) => number(row.expected), "number"],
      ["q", (row) => number(row.q_value), "number"],
    ),
    cutNote(pairs.length, closest.findings, "pairs", { account_group: group }, "coordination"),
    note("“By chance” is what their own activity and the items' popularity would explain. q is the share of pairs this striking that chance would give."),
  );
}
