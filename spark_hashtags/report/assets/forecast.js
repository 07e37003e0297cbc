// The cards of a hashtag's forecast.

const horizonOf = (forecast) => duration(forecast.last + forecast.bin_seconds - forecast.as_of);
const binName = ({ bin_seconds: seconds }) => STEPS[seconds] ?? `span of ${duration(seconds)}`;

function forecastWords(forecast) {
  const [{ posters, low, high }] = forecast.reach, about = posters < 0.5 ? "hardly any posters" : `about ${counted(Math.round(posters), "poster")}`;
  return `${about} (${number(low)} to ${number(high)}) in the ${horizonOf(forecast)} from ${moment(forecast.as_of)}, against ${number(forecast.earlier[0]?.posters ?? 0)} in the ${horizonOf(forecast)} before`;
}

// In a burst the two models can contradict each other, since the outlook learns from whole days and weeks.
function outlookCaveat(hashtag, users) {
  const forecast = FULL_PAGE.get(hashtag)?.forecast, [reach] = forecast?.reach ?? [];
  const isWithin = forecast && forecast.as_of >= DATA.cutoffs.outlook && forecast.last + forecast.bin_seconds <= DATA.cutoffs.outlook + WEEK;
  return isWithin && reach?.posters > users + 1 && ` That may be too few: the forecast, which follows a burst more closely, expects about ${number(Math.round(reach.posters))} in ${horizonOf(forecast)} alone.`;
}

const noForecast = (hashtag) => absent(`It has not been forecast. ${RUN_THIS}`, command("train-hcwmf", UNTIL, shellWord(`--hashtag=${hashtag}`)));

function forecastCard({ forecast, hashtag, live: [live] = [] }) {
  if (live && !(forecast?.as_of >= live.as_of)) {
    return card(
      "Forecast",
      lead(`Expect about ${counted(live.posters, "poster")} (${number(live.low)} to ${number(live.high)}) in the ${duration(live.horizon_end - live.as_of)} from ${moment(live.as_of)}.`),
      note("A poster is a user who posts the hashtag. The range should hold four times in five. ", code("watch"), " renews it at every tick. For who will post in which hour, run:", command("train-hcwmf", shellWord(`--hashtag=${hashtag}`))),
    );
  }
  if (!forecast) return card("Forecast", noForecast(hashtag));
  const whole = forecast.reach.length > 0, seen = forecast.counted.filter(([at]) => at + forecast.bin_seconds > DATA.load.first);
  const expected = (whole ? forecast.totals : forecast.returning).map((bin) => [bin.bin_start, bin.posters, bin.low, bin.high]);
  const peak = expected.reduce((a, b) => (b[1] > a[1] ? b : a)), span = forecast.last + forecast.bin_seconds - forecast.as_of;
  return card(
    "Forecast",
    lead(whole ? `Expect ${forecastWords(forecast)}.` : `Its earlier users should be busiest at ${moment(peak[0])}, when ${number(peak[1])} of them are expected.`),
    lineChart([{ name: "counted", points: seen, colour: 5 }, { name: whole ? "expected" : "earlier users expected", points: expected, colour: 0 }], {
      yTitle: `posters in each ${binName(forecast)}`,
      rule: forecast.as_of,
      open: [forecast.as_of - 2 * span, forecast.as_of + span],
    }),
    note("A poster is a user who posts the hashtag. The dotted line is when the forecast was made. ", whole && "The range and the band should hold four times in five."),
  );
}

function postersCard({ forecast }) {
  if (!forecast) return null;
  const [first] = forecast.users, name = binName(forecast), hasChance = first.probability != null;
  return card(
    "Who will post it again",
    lead(userLink(first.user_id), hasChance ? ` should post it most, and has a chance of ${percent(first.probability)} of doing so at all` : " should post it most", ` in the ${horizonOf(forecast)} from ${moment(forecast.as_of)}.`),
    table(
      forecast.users,
      ["User", (row) => userLink(row.user_id), "text"],
      hasChance && ["Chance", (row) => percent(row.probability), "number"],
      ["How often", (row) => fixed(row.bins, 2), "number"],
    ),
    forecast.users.length >= TOP && cutNote(TOP, null, "posters", { hashtag: forecast.hashtag }, "forecast_users"),
    note(`“How often” counts each ${name} in which the user is expected to post it, so 0.10 is about one chance in ten of a single one.`),
  );
}
