// The sentence with which a study's card begins. Each takes the card's rows, best first.

const sampleOf = (row, cases) => (row.cases == null ? "" : ` This rests on ${number(row.cases)} ${cases}${row.cases < 30 ? ", which is too few to be sure" : ""}.`);

// The best row and what it is compared with: the best rule for a model, and the reverse. A model that leaks cannot win.
function rivals(rows) {
  const fair = rows.filter((row) => row.labels.g_from !== "all"), [best = rows[0]] = fair;
  return [best, fair.find((row) => row.plain !== best.plain) ?? fair[1]].filter(Boolean);
}

function verdict(rows) {
  const [best, rival] = rivals(rows), metric = measureName(best.labels.metric);
  if (!rival) return `For ${best.name}, ${metric} is ${ranged(best)}.`;
  if (!measureOf(best.labels.metric).better) return `For ${best.name}, ${metric} is ${number(best.value)}, and for ${rival.name} ${number(rival.value)}.`;
  const known = best.low != null && rival.low != null, apart = best.low > rival.high || best.high < rival.low;
  const against = best.plain === rival.plain ? "the next" : best.plain ? "the best model" : "the best simple rule";
  const [winner, loser] = [best, rival].map((row) => row.name.replace(" (rule)", ""));
  return [
    best.plain && !rival.plain && "No model beats the simple rules. ",
    `The ${best.plain ? "rule" : "model"} ${winner} does best: its ${metric} is ${number(best.value)}, against ${number(rival.value)} for ${against}, ${loser}.`,
    known && (apart ? " Their intervals lie apart." : " Their intervals overlap, so the gap may be chance."),
  ];
}

// What the models that a verdict names are.
const modelMeanings = (rows) =>
  distinct(rivals(rows).map((row) => row.labels.model)).flatMap((model) => MODELS.filter(([is]) => is.test(model)).slice(0, 1).map(([, meaning]) => [bold(model), ` ${meaning}. `]));

const rowOf = (rows, model, metric) => rows.find(({ labels }) => (!model || labels.model === model) && (!metric || labels.metric === metric));

function repeatsVerdict(rows) {
  const pair = (model) => ["repeated", "shared"].map((metric) => number(rowOf(rows, model, metric)?.value));
  const [[repeated, shared], [repeatedByChance, sharedByChance]] = [pair("observed"), pair("shuffled")];
  return `On average, a user repeats ${repeated} hashtags and shares ${shared} with a random other user. In the shuffled archive those are ${repeatedByChance} and ${sharedByChance}.`;
}

function overlapVerdict(rows) {
  const range = (isShuffled) => {
    const values = rows.filter((row) => row.labels.model.endsWith("shuffled") === isShuffled).map((row) => row.value).sort((a, b) => a - b);
    return distinct([values[0], values.at(-1)].map(percent)).join(" to ");
  };
  return `The two kinds of neighbours overlap by ${range(false)}, where chance gives ${range(true)}.`;
}

function outlookCheckVerdict(rows) {
  const [holds, ratio] = ["interval_holds", "expected_over_seen"].map((metric) => rowOf(rows, null, metric)?.value);
  return `The ranges held ${percent(holds)} of the time, and the expected users were ${number(ratio)} times those seen.`;
}

// Rows are families of features. Their figures are either scores, or changes in a score.
function familiesVerdict(rows) {
  const { metric } = rows[0].labels, { better } = measureOf(metric), [best] = rows;
  if (!/ (gain|added)$/.test(metric)) return `The ${measureName(metric)} is best with “${best.name}”, at ${ranged(best)}.`;
  const helpful = rows.filter((row) => row.low != null && row.name !== "all" && (better > 0 ? row.low > 0 : row.high < 0));
  if (!helpful.length) return "No one family helps by more than chance could.";
  return [listed(helpful.map((row) => `“${row.name}”`)), ` ${helpful.length > 1 ? "help" : "helps"} by more than chance could.`];
}

function factorsVerdict(rows) {
  const added = rowOf(rows, null, "average_precision added"), sign = added?.low > 0 ? "help" : added?.high < 0 ? "do harm" : "make no clear difference";
  return added ? `hCWMF's factors ${sign}: they change the average precision by ${ranged(added)}.` : "The effect of hCWMF's factors could not be measured.";
}
