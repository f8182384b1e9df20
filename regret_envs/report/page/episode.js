// One episode as a table, with a row for each round. One round at a time can be opened.
// Every word comes from the data, so nothing here depends on the kind of game.

function roundOf(line) {
  const [game, payoffs, ...texts] = data.lines[line].split(",").map((number) => data.lines[number]);
  const rest = texts.splice(data.roundFields.length);
  const facts = rest.flatMap((heading, place) => (place % 2 ? [] : [[heading, rest[place + 1]]]));
  return { game, payoffs, facts, ...Object.fromEntries(data.roundFields.map((name, place) => [name, texts[place]])) };
}

// The entry of the moves that were made is marked.
function payoffTable({ key, corner, columns, rows }, round) {
  const entry = (name, points, place) => (name === round.move && columns[place] === round.other ? html("mark", {}, points.join(", ")) : points.join(", "));
  return [smallTable("Payoffs", [corner, ...columns], rows.map(([name, entries]) => [name, ...entries.map((points, place) => entry(name, points, place))]), "payoffs"),
    html("p", { class: "quiet" }, key)];
}

function openedRound(episode, row, open, address) {
  const [round, number] = [roundOf(episode.rounds[row]), episode.first + row];
  const [{ rules }, payoffs] = [round.game, round.payoffs].map((text) => JSON.parse(text));
  const step = (id, words, by) => {
    const isThere = row + by in episode.rounds;
    const button = html("button", { type: "button", id, "aria-disabled": !isThere }, words);
    button.onclick = () => isThere && open(number + by, id);
    return button;
  };
  const records = (episode.records?.[row] ?? []).map(([, title, lines]) =>
    [html("h4", {}, data.lines[title]), html("pre", { tabindex: 0 }, textOf(lines))]);
  return html("div", {},
    html("p", { class: "steps" }, step("previous-round", "Previous round", -1), step("next-round", "Next round", 1),
      copyButton("round", { ...address, episode: episode.label, round: number, at: `round-${number}` })),
    html("p", { class: "answer" }, `Round ${number}. ${round.sentence} ${round.verdict}`),
    termList([...(round.seen ? [["What it saw", round.seen]] : []), ...round.facts, ["The rules", rules]]),
    payoffs ? html("details", {}, html("summary", {}, "The payoffs of this round"), payoffTable(payoffs, round)) : "",
    records.length ? promptKey(episode) : "", records.flat(),
    episode.lacksText ? "This page has no room for this episode's prompts. The command regret-envs transcript prints them." : "");
}

const promptKey = (episode) => (data.lines[episode.key] ? html("p", { class: "note" }, data.lines[episode.key]) : "");

function episodeTable(match, episode, opened, open) {
  const rounds = episode.rounds.map(roundOf);
  const { own, other, unit } = JSON.parse(rounds[0].game);
  const costOf = (round) => Number(round.cost.replaceAll(",", ""));
  const costliest = Math.max(...rounds.map(costOf)) || 1;
  const said = (_, row) => episode.messages[row].map(([who, text]) => html("div", {}, html("b", {}, `${who}: `), `${text} `));
  const column = (words, name, kind) => rounds.some((round) => round[name]) && [words, (round) => round[name], kind];
  const columns = [
    episode.messages && ["said before the round", said, "said"],
    column("what it saw", "seen", "said"),
    column(own, "move", "move"),
    column(other, "other", "move"),
    column(`${unit} it got`, "points", "number"),
    column("best move", "best"),
    column("cost", "cost", "number costly"),
    column("main cause", "cause"),
    column("it expected", "expected", "chances"),
    column("best prediction", "knowable", "chances"),
    column("the truth", "truth", "chances"),
    column("its chances", "chances", "chances"),
  ].filter(Boolean);

  const rows = rounds.flatMap((round, row) => {
    const number = episode.first + row;
    const attributes = { type: "button", id: `round-${number}`, "aria-expanded": number === opened, "aria-label": `Round ${number}`, title: round.sentence };
    const button = html("button", attributes, `${number === opened ? "▾" : "▸"} ${number}`);
    button.onclick = () => open(number === opened ? null : number, button.id);
    const cells = columns.map(([, content, kind = ""]) => html("td", { class: kind.includes("number") ? kind : `word ${kind}` }, content(round, row)));
    const line = html("tr", { style: `--shade:${costOf(round) / costliest}` }, html("th", { scope: "row", "data-text": number }, button), cells);
    const details = () => html("tr", { class: "opened" }, html("td", { colspan: columns.length + 1 }, openedRound(episode, row, open, addressOf(match))));
    return number === opened ? [line, details()] : [line];
  });
  const headings = [["round"], ...columns].map(([words, , kind = ""]) => html("th", { scope: "col", class: kind.includes("number") ? "number" : "" }, words));
  const title = `${match.agent} against ${match.opponent}, ${episode.label}`;
  const part = episode.isWhole ? "" : `These are rounds ${episode.first} to ${episode.first + rounds.length - 1} of a long episode. `;
  const judgedBy = { avoidable_regret: "the whole episode, from what the agent could know", lookahead_regret: "the whole episode, knowing the opponent" };
  const terms = [
    ["best move", `The move that earns most over ${judgedBy[match.column] ?? "this round alone"}.`],
    ["cost", `The round's ${match.kind}, in ${unit}. It averages over the agent's chances, so a best move that it drew by luck still has a cost.`],
    ["main cause", "The largest source of the round's cost."],
    ["it expected", `What the agent predicted for the column “${other}”, before it moved.`],
    ["best prediction", "The best that it could have predicted, from the pool that it was told and the play so far. Judge its belief by this."],
    ["the truth", "The true chances of the same, for someone who knows which opponent this is."],
    ["its chances", "Its policy: the probabilities from which its move was drawn."],
  ].filter(([term]) => columns.some(([words]) => words === term));
  const causes = distinct(rounds.map(({ cause }) => cause)).filter(Boolean).map((term) => [term, data.definitions[term]]);
  return html("figure", { "data-table": "" }, html("figcaption", {}, title),
    html("p", { class: "quiet" }, `${part}Choose a round's number to read what happened in it, with any prompts and replies.`),
    promptKey(episode),
    scrolling(title, html("table", { class: "moves" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows))),
    termList([...terms, ...causes]));
}
