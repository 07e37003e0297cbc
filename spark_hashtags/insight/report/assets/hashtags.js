const HASHTAG_DIMENSIONS = ["sentiment", "controversy", "content_richness", "hotness", "trend_momentum"];

function hashtagsPage(key) {
  if (!DATA.hashtags.length) return [el("h1", {}, "Hashtags"), absent("No post before the cutoff has a hashtag.")];
  const page = PAGE_OF.get(key) ?? DATA.hashtags[0];
  const options = DATA.hashtags.map(({ hashtag }) => [hashtag, `#${hashtag}`]);
  const go = (hashtag) => { location.hash = address("hashtags", hashtag); };
  const adopters = page.cumulative.map(([at], index) => [at, page.groups.reduce((sum, group) => sum + group.adopters[index][1], 0)]);
  const { peak } = page;
  const hourly = (index) => page.hourly.map((hour) => [hour[0], hour[index]]);
  return [
    el("h1", {}, el("bdi", {}, `#${page.hashtag}`)),
    el("div", { class: "controls" }, choice("Hashtag", options, page.hashtag, go)),
    facts(
      ["Posts", number(page.posts)],
      ["Users", number(adopters.at(-1)[1])],
      ["First seen", moment(page.first_adopters[0].adopted_at)],
      [`Peak hour, with ${counted(peak[1], "post")}`, moment(peak[0])],
    ),
    cards(
      card(
        "Hour by hour",
        note(`Its busiest stretch, from ${localDate(page.hourly[1][0])} to ${localDate(page.hourly.at(-1)[0])}.`),
        lineChart([{ name: "posts", points: hourly(1), broad: true }, { name: "users", points: hourly(2) }]),
      ),
      card(
        "Running totals",
        note("From its first use to its last."),
        lineChart([{ name: "posts", points: page.cumulative }, { name: "users", points: adopters }]),
      ),
    ),
    cards(spreadCard(page), forecastCard(page.forecast)),
    cards(firstAdoptersCard(page, adopters.at(-1)[1]), audienceCard(page.audience)),
    cards(hashtagDimensionsCard(page.dimensions), postersCard(page.forecast)),
  ];
}

function spreadCard({ groups, influence: [test] }) {
  const unnamed = DATA.group_by ? "not listed" : "everyone";
  return card(
    DATA.group_by ? ["Spread by ", el("bdi", {}, DATA.group_by)] : "Spread",
    note("Users who have posted it so far.", !DATA.group_by && [" For groups, run ", code("trends --group-by COLUMN"), "."]),
    lineChart(groups.map((group) => ({ name: group.name ?? unnamed, points: group.adopters, colour: group.place }))),
    influenceVerdict(test),
  );
}

function influenceVerdict(test) {
  if (!test) return absent("Not tested for influence: too few people took it up within four weeks.");
  if (!test.edges) return absent("Not tested for influence: no ties among its adopters are known from before they began.");
  const found = test.q_value <= DATA.trends.level;
  return [
    el("p", {}, el("b", {}, found ? "It spread along earlier ties." : "No sign of influence beyond chance.")),
    note(
      `In the wave of ${counted(test.adopters, "adopter")} from ${localDate(test.wave_start)}, with ${counted(test.edges, "earlier tie")}, `,
      `exposure in the ${duration(test.lag_seconds)} before adopting was ${number(test.exposure)}, against ${number(test.shuffled_exposure)} `,
      `with times shuffled among similar users (p = ${number(test.p_value)}, adjusted ${number(test.q_value)}).`,
    ),
  ];
}

function noForecast() {
  if (DATA.cutoffs["train-hcwmf"] == null) return notRun("train-hcwmf");
  return absent("This hashtag was not forecast. Name it in ", code("spark-hashtags train-hcwmf --hashtag"), ".");
}

function forecastCard(forecast) {
  if (!forecast) return card("Forecast", noForecast());
  const seen = forecast.counted.filter(([at]) => at + forecast.bin_seconds > DATA.load.first);
  const series = [{ name: "counted", points: seen, colour: 5 }];
  if (forecast.totals.length) {
    series.push({ name: "expected, with newcomers", colour: 0, points: forecast.totals.map((bin) => [bin.bin_start, bin.posters, bin.low, bin.high]) });
  }
  distinct(forecast.returning.map((bin) => bin.model)).forEach((model, index) => {
    const points = forecast.returning.filter((bin) => bin.model === model).map((bin) => [bin.bin_start, bin.posters]);
    series.push({ name: `returning, by ${model}`, points, colour: index + 1, dashed: true });
  });
  return card(
    "Forecast",
    note(`Users who post it in each bin of ${duration(forecast.bin_seconds)}, forecast at ${moment(forecast.as_of)}.`),
    lineChart(series, { rule: forecast.as_of }),
    forecast.totals.length > 0 && note("The band is an 80% interval. No model here can foresee news."),
  );
}

function postersCard(forecast) {
  const title = "Who will post it again";
  if (!forecast) return card(title, noForecast());
  const most = forecast.users[0].bins || 1;
  return card(
    title,
    note(`Expected bins with a post, up to ${moment(forecast.last + forecast.bin_seconds)}, by the model ${forecast.best}.`),
    table(
      forecast.users,
      ["User", (row) => userLink(row.user_id)],
      ["", (row) => track(0, ["bar", 0, row.bins / most]), "wide"],
      ["Bins", (row) => number(row.bins), "number"],
    ),
  );
}

function firstAdoptersCard({ first_adopters: rows, groups }, adopters) {
  const late = groups.reduce((sum, group) => sum + group.late, 0);
  const who = (row) => [
    userLink(row.user_id),
    row.user_group != null && [" · ", el("bdi", {}, row.user_group)],
    ` · ${moment(row.adopted_at)} `,
    row.late_record && badge("late record", 4),
    rows.indexOf(row) < 4 && aside(el("bdi", {}, row.text)),
  ];
  return card(
    "Who started it",
    late > 0 && note(`For ${number(late)} of its ${counted(adopters, "user")} the record starts too late to rule out an earlier use.`),
    table(rows, ["First posts in the archive", who]),
  );
}

function audienceCard(rows) {
  const title = "Who will take it up next";
  if (DATA.cutoffs.recommend == null) return card(title, notRun("recommend"));
  if (!rows.length) return card(title, absent("No likely adopters are stored for this hashtag."));
  return card(
    title,
    note(`The chance of a first use in the ${DATA.users.days} days from ${localDate(DATA.cutoffs.recommend)}.`),
    table(rows, ["User", (row) => [userLink(row.user_id), aside(row.reason)], "text"], ["Chance", (row) => percent(row.probability), "number"]),
  );
}

function hashtagDimensionsCard(weeks) {
  const title = "Dimensions, week by week";
  if (DATA.cutoffs.dimensions == null) return card(title, notRun("dimensions"));
  if (!weeks.length) return card(title, absent("It has no posts in the weeks that were profiled."));
  const series = HASHTAG_DIMENSIONS.map((name) => ({ name: words(name), points: weeks.map((row) => [row.week, row[name]]).reverse() }));
  return card(
    title,
    note("Each runs from 0 to 1, and neutral sentiment is 0.5. A break is a week with too few posts to tell."),
    lineChart(series, { x: "date", top: 1, height: 290 }),
  );
}
