function overviewPage() {
  return [
    heading("In short"),
    lastDayCards(),
    cards(card("What is in the archive", archiveSentences()), card("Over the weeks", happeningSentences())),
    cards(card("What comes next", nextSentences()), card("How far to trust it", trustSentences())),
    cards(volumeCard(DATA.load)),
  ];
}

function archiveSentences() {
  const { load, networks } = DATA;
  return [
    lead(
      link("load", counted(load.posts, "post")), ` by ${counted(load.users, "user")}, from ${localDate(load.first)} to ${localDate(load.last)}. `,
      `${percent(load.tagged / load.posts)} of the posts have a hashtag, and there are `, link("hashtags", counted(load.hashtags, "different hashtag")), ".",
    ),
    load.synthetic && lead(bold("The data is synthetic:"), " a program invented every account, post and hashtag."),
    DATA.subset && lead("This is a subset: only the posts where ", code(DATA.subset), "."),
    networks?.communities.count > 1 && lead("The users form ", link("communities", `${number(networks.communities.count)} communities`), "."),
    networks?.topics.count > 0 && lead("The largest of ", link("topics", counted(networks.topics.count, "topic")), " is led by ", hashtagLinks(networks.topics.largest[0].hashtags.slice(0, 3)), "."),
  ];
}

function happeningSentences() {
  const week = usualWeek(), found = DATA.networks?.coordination;
  return [
    week ? lead("In ", link("trends", `the week of ${utcDate(week.week)}`), ", ", weekSentence(week.rows)) : DATA.cutoffs.trends == null ? notRun("trends") : lead("Nothing is trending: no hashtag has two users in one week."),
    found?.groups > 0 && lead(link("coordination", `${counted(found.accounts, "account")} act together`), ` more often than chance explains, in ${counted(found.groups, "group")}.`),
    found?.groups === 0 && lead(found.without_findings, " ", link("coordination", "See the test.")),
    DATA.surges.staged_count > 0 && lead(link("surges", `${number(DATA.surges.staged_count)} of ${counted(DATA.surges.count, "surge")}`), DATA.surges.staged_count > 1 ? " look staged." : " looks staged."),
    periodNote(),
  ];
}

function nextSentences() {
  const forecast = (DATA.hashtags ?? []).filter((page) => page.forecast?.reach.length).sort((a, b) => b.forecast.reach[0].posters - a.forecast.reach[0].posters)[0];
  const [largest] = DATA.outlook.largest;
  const outruns = largest && forecast && forecast.hashtag !== largest.hashtag && outlookCaveat(forecast.hashtag, largest.median_users);
  return [
    largest && lead(link("outlook", "Next week"), "'s largest known hashtag should be ", hashtagLink(largest.hashtag), `, with ${outlookWords(largest)}.`, outlookCaveat(largest.hashtag, largest.median_users)),
    largest && DATA.cutoffs.outlook < DATA.as_of - DAY && note(`That is the week from ${moment(DATA.cutoffs.outlook)}, when the outlook was last made.`),
    largest && DATA.outlook.warnings.map((line) => note(line)),
    forecast && lead("For ", hashtagLink(forecast.hashtag), `, expect ${forecastWords(forecast.forecast)}.`, outruns && " So it may well lead the week: the outlook can lag behind a burst."),
    DATA.cutoffs.recommend != null && lead("Each ", link("users", "user's page"), " lists the hashtags that they are likely to post."),
    DATA.cutoffs.outlook == null && notRun("outlook"),
    DATA.cutoffs.outlook != null && !largest && lead("No known hashtag is expected next week."),
  ];
}

function trustSentences() {
  const { read, partial } = DATA.load, tests = [["ranking", "Which hashtags a user posts"], ["forecast", "Who posts when"], ["reach", "How many will post"], ["alerts", "Early warnings"], ["outlook", "Next week's hashtags"]];
  const verdicts = tests.filter(([name]) => DATA.studies[name]).map(([name, title]) => [title, firstVerdict(name)]).filter(([, said]) => said);
  return [
    lead(
      read.records > 0 && [read.rejects ? `Of ${counted(read.records, "record")}, ${number(read.rejects)} could not be used` : "Every record could be used", read.odd > 0 && `, and there are notes on ${counted(read.odd, "file")}`, ". "],
      partial.length ? `The archive has ${counted(partial.length, "week")} that it covers only in part. ` : "Every week is covered. ",
      link("load", "See the load"), ".",
    ),
    verdicts.map(([title, [answer, terms]]) => [lead(link("models", title), ": ", answer), note(terms)]),
    !verdicts.length && lead("No model has been ", link("models", "tested on this archive"), " yet."),
    note("No model can foresee news, or a hashtag that nobody has used."),
  ];
}
