// The search of posts, and a coordinated pair's posts side by side.

const SETS = { group: "group", community: "community", account_group: "coordinated group", topic: "topic" };

function postView(post) {
  return el(
    "article",
    { class: "post" },
    el("p", { class: "note" }, link("users", theirs(post.user_name ?? post.user_id), post.user_id), ` · ${moment(instantOf(post.created_at))} `, post.is_repost && badge("repost", 3)),
    post.text !== "" && el("p", { class: "words", dir: "auto" }, quoted(post.text)),
    post.hashtags?.length > 0 && el("p", { class: "note" }, post.hashtags.map((hashtag) => [hashtagLink(hashtag), " "])),
  );
}

// What a search asks for, in words.
function searchWords(values) {
  return [
    values.q && ["matching ", code(values.q)],
    values.hashtag && ["with ", theirs(`#${typedName(values.hashtag)}`)],
    values.user && ["by ", theirs(userName(values.user))],
    values.language && ["in the language ", theirs(values.language)],
    ...Object.entries(SETS).map(([name, noun]) => values[name] && [`of ${noun} `, theirs(values[name])]),
    values.since && `from ${moment(instantOf(values.since))}`,
    values.until && `before ${moment(instantOf(values.until))}`,
  ].filter(Boolean);
}

function searchForm(values) {
  // A day that was not touched keeps the exact time of the link that led here.
  const change = ({ since, until, ...rest }) => ({
    ...rest,
    since: since === dayOf(values.since) ? values.since : startOfDay(since),
    until: until === dayOf(values.until, -1) ? values.until : startOfDay(until, 1),
  });
  const order = el("select", { name: "order", "data-key": "order" }, ["newest", "oldest"].map((name) => el("option", { selected: name === values.order }, name)));
  const kept = Object.entries(SETS).map(([name, noun]) => values[name] && field(`In ${noun}`, name, values[name]));
  const fields = [field("Words", "q", values.q, { type: "search", class: "long" }), field("Hashtag", "hashtag", values.hashtag), field("User", "user", values.user), field("Language", "language", values.language, { placeholder: "such as en" })];
  return addressForm("posts", "Search", [fields, kept, periodFields(values.since, values.until), el("label", {}, "First", order)], change);
}

const stepName = (seconds) => STEPS[seconds] ?? (seconds === 60 ? "minute" : duration(seconds));

function postsPage(values, sent) {
  const top = [
    heading("Posts"),
    searchForm(values),
    note("Whole words match, in any case. ", listed([code('"a phrase"'), code("vaccin*"), code("#hashtag"), code("-not"), code("this OR that")]), " work too, and so does any run of Chinese, Japanese or Korean characters."),
  ];
  if (sent.error) return [top, absent(sent.error)];
  const asked = (sign) => searchWords(values).length > 0 && [sign, listed(searchWords(values), ", ")];
  const found = lead(bold(counted(sent.total, "post")), asked(" "), ".");
  if (!sent.total) return [top, found, values.q && note("A post whose author has opted out of search is not found by its words.")];
  const points = sent.timeline.map((bin) => [instantOf(bin.start), bin.posts]), peak = points.reduce((a, b) => (b[1] > a[1] ? b : a));
  const isDaily = sent.bin_seconds >= DAY, unit = stepName(sent.bin_seconds), { offset, order, ...filters } = values;
  const peakSpan = period(Math.max(peak[0], values.since ? instantOf(values.since) : 0), Math.min(peak[0] + sent.bin_seconds, values.until ? instantOf(values.until) : Infinity));
  return [
    top,
    found,
    cards(card(
      ["When they were posted", asked(": ")],
      lead(`The busiest ${unit} began ${isDaily ? `on ${utcDate(peak[0])}` : `at ${moment(peak[0])}`}, and had `, postsOf({ ...filters, ...peakSpan }, counted(peak[1], "post")), "."),
      lineChart([{ name: "posts", points }], { x: isDaily ? "date" : "time", yTitle: `posts in each ${unit}`, height: 150 }),
    )),
    cards(card(
      ["The posts", asked(": ")],
      lead("See ", linkWith("list", "who wrote them", { list: "users", ...filters }), ", or ", linkWith("list", "their hashtags", { list: "hashtags", ...filters }), "."),
      pager("posts", values, sent.posts.length, sent.total),
      sent.posts.map(postView),
      pager("posts", values, sent.posts.length, sent.total),
      downloadButton("all the posts", "/api/posts", values),
    )),
  ];
}

function pairPage(values, sent) {
  const title = heading(theirs(userName(values.user)), " and ", theirs(userName(values.other)));
  if (!sent.total) return [title, absent("No meeting of these two is stored.")];
  const side = (post) => (post ? postView(post) : el("p", { class: "post note" }, "This post has been deleted."));
  return [
    title,
    lead(userLink(values.user), " and ", userLink(values.other), ` ${SHARED[values.kind] ?? "acted together"} on ${counted(sent.events, "occasion")}. `, sent.total < sent.events ? `The last ${number(sent.total)} are stored.` : "The latest comes first."),
    note("This is evidence of acting together, not of intent."),
    cards(card(
      "Side by side",
      lead("Each row is one meeting."),
      sent.meetings.map(({ one, other }) => [
        one && other && el("h3", {}, `${duration(Math.abs(instantOf(one.created_at) - instantOf(other.created_at)))} apart`),
        el("div", { class: "pair" }, side(one), side(other)),
      ]),
      pager("pair", values, sent.meetings.length, sent.total),
    )),
  ];
}
