// A draft's hashtags as it is typed, and the API's reference.

function writePage() {
  const answer = el("div", { "aria-live": "polite" });
  let pause;
  async function suggest() {
    const asked = { text: draft.value, user: author.value };
    remember("draft", asked);
    const sent = asked.text.trim() ? await askOrExplain("/api/suggestions", asked) : {};
    if (asked.text === draft.value && asked.user === author.value) redraw(answer, suggestions(sent));
  }
  function add(hashtag) {
    draft.value = `${draft.value.trimEnd()} #${hashtag}`;
    draft.focus();
    suggest();
  }
  function suggestions({ error, suggestions: rows }) {
    if (error || !rows?.length) return error ? absent(error) : lead(rows ? "No hashtag suits it yet." : "Type a draft to see its hashtags.");
    return [
      lead(hashtagLink(rows[0].hashtag), ` suits it best, with a chance of ${percent(rows[0].probability)}.`),
      table(
        rows,
        ["Hashtag, and why", (row) => [hashtagLink(row.hashtag), aside(theirs(row.reason))], "text"],
        ["Chance", (row) => percent(row.probability), "number"],
        ["Use", (row) => el("button", { type: "button", "aria-label": `Add #${row.hashtag}`, click: () => add(row.hashtag) }, "Add"), "link"],
      ),
    ];
  }
  const input = () => { clearTimeout(pause); pause = setTimeout(suggest, 150); };
  const draft = el("textarea", { rows: 6, maxlength: 1_000, dir: "auto", input }, remembered("draft")?.text);
  const author = el("input", { value: remembered("draft")?.user, input });
  suggest();
  return [
    heading("Which hashtags suit this draft?"),
    cards(
      card("Your draft", lead("It goes to this server alone, and is not stored."), el("label", { class: "stacked" }, "Text", draft), el("label", { class: "stacked" }, "As the user (optional)", author)),
      card("Its hashtags", answer),
    ),
  ];
}

function apiPage(_, { info, paths }) {
  const described = (parameter) => [parameter.description, parameter.schema.default != null && parameter.schema.default !== "" && ` (default: ${parameter.schema.default})`];
  return [
    heading("API"),
    lead(info.description.replaceAll("`", ""), " Send the token of your link as a bearer:"),
    el("code", { class: "command" }, `curl -H "Authorization: Bearer $SPARK_HASHTAGS_TOKEN" "${location.origin}/api/posts?q=vaccine&since=2021-01-01"`),
    note("A refusal has a status of 400 or more, and says why under ", code("error"), ". The OpenAPI document is at ", code("/api/openapi.json"), "."),
    cards(Object.entries(paths).filter(([, { get }]) => get).map(([path, { get }]) =>
      card(
        code(`GET ${path}`),
        lead(get.summary, ". ", get.description),
        table(get.parameters, ["Parameter", (row) => code(row.name)], ["Meaning", described, "text"])[0],
      ))),
  ];
}
