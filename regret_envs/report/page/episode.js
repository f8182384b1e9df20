// One episode as a table, with a row for each round. One round at a time can be opened.

// Such as "C 80%, D 20%". With `most`, only the likeliest are named.
function chancesInWords(labels, chances, most = Infinity) {
  const possible = labels.map((name, place) => [name, chances[place]]).filter(([, chance]) => chance > 0);
  const kept = possible.length > most ? possible.sort((a, b) => b[1] - a[1]).slice(0, most) : possible;
  return kept.map(([name, chance]) => `${name}: ${percent(chance)}`).join(", ") + (possible.length > most ? ", …" : "") || "never";
}

// A belief or a truth as its parts. Each has a subject, labels and chances.
function partsOf(seat, flat) {
  return seat.beliefs.map(([subject, labels], place) => [subject, labels, flat.slice(place * labels.length, (place + 1) * labels.length)]);
}

// Where the other player answers the agent's move, only the answer to the move that was made is given.
function predictionInWords(seat, flat, move) {
  if (!flat || flat[0] === null || !seat.beliefs.length) return "–";
  if (seat.isCurve) return `${seat.otherLabels[1]}: ${percent(flat[move])}`;
  const [, labels, chances] = partsOf(seat, flat)[seat.beliefs.length > 1 ? move : 0];
  return chancesInWords(labels, chances, 3);
}

function openedRound(seat, episode, row) {
  const known = (name) => (episode[name]?.[row][0] ?? null) === null ? null : episode[name][row];
  const facts = known("policy") ? [["Its chance of each move", chancesInWords(seat.labels, known("policy"))]] : [];
  for (const [name, heading] of [["belief", "What it expected of"], ["truth", "The true chances of"]]) {
    for (const [subject, labels, chances] of known(name) ? partsOf(seat, known(name)) : []) {
      facts.push([`${heading} ${subject}`, chancesInWords(labels, chances)]);
    }
  }
  const width = seat.otherLabels.length;
  (known("reaction") ? seat.labels : []).forEach((own, place) => {
    const chances = known("reaction").slice(place * width, (place + 1) * width);
    facts.push([`What it expected in the next round, after its own ${own}`, chancesInWords(seat.otherLabels, chances)]);
  });
  const records = (episode.records?.[row] ?? []).map(([title, lines]) =>
    [html("h4", {}, title), html("pre", { tabindex: 0 }, textOf(lines))]);
  const missing = episode.lacksText ? "This page has no room for this episode's prompts. The command regret-envs transcript prints them." : "";
  const nothing = facts.length || records.length ? "" : "Only the moves of this round are known.";
  return html("div", {}, termList(facts), records.flat(), missing || nothing);
}

function episodeTable(match, episode, opened, open) {
  const seat = data.seats[match.seat];
  const other = seat.isGroup ? "others' total" : "other's move";
  const costliest = Math.max(...episode.cost) || 1;
  const isCostly = (row) => episode.cost[row] > 0;
  const said = (row) => episode.messages[row].map(([from, text]) =>
    html("div", {}, html("b", {}, from === seat.seat ? "Agent: " : seat.isGroup ? `Seat ${from}: ` : "Other: "), `${text} `));
  const bestMove = (row) =>
    episode.best[row].length === seat.labels.length ? "any" : episode.best[row].map((move) => seat.labels[move]).join(" or ");
  const chances = (row) => (episode.policy[row][0] === null ? "–" : chancesInWords(seat.labels, episode.policy[row], 3));
  const columns = [
    episode.messages && ["said before the round", said, "said"],
    ["its move", (row) => html("b", {}, seat.labels[episode.move[row]])],
    [other, (row) => html("b", {}, seat.otherLabels[episode.other[row]])],
    ["points", (row) => episode.reward[row].toLocaleString("en"), "number"],
    match.kind && ["best move", bestMove],
    match.kind && ["cost", (row) => points(episode.cost[row]), "number costly"],
    match.kind && ["main cause", (row) => (isCostly(row) ? data.sources[episode.source[row]][0] : "")],
    episode.belief && ["it expected", (row) => predictionInWords(seat, episode.belief[row], episode.move[row])],
    episode.policy && ["its chances", chances],
  ].filter(Boolean);

  const rows = episode.move.flatMap((_, row) => {
    const round = episode.first + row;
    const attributes = { type: "button", id: `round-${round}`, "aria-expanded": round === opened, "aria-label": `Round ${round}` };
    const button = html("button", attributes, `${round === opened ? "▾" : "▸"} ${round}`);
    button.onclick = () => open(round === opened ? null : round);
    const cells = columns.map(([, content, kind = ""]) => html("td", { class: kind }, content(row)));
    const line = html("tr", { style: `--shade:${(episode.cost[row] ?? 0) / costliest}` }, html("th", { scope: "row", "data-text": round }, button), cells);
    const details = () => html("tr", { class: "opened" }, html("td", { colspan: columns.length + 1 }, openedRound(seat, episode, row)));
    return round === opened ? [line, details()] : [line];
  });
  const headings = [["round"], ...columns].map(([words, , kind = ""]) => html("th", { scope: "col", class: kind.replace("costly", "") }, words));
  const title = `${match.agent} against ${match.opponent}, ${episode.label}`;
  const part = episode.isWhole ? "" : `These are rounds ${episode.first} to ${episode.first + episode.move.length - 1} of a long episode. `;
  const judgedBy = { avoidable_regret: "the whole episode, from what the agent could know", lookahead_regret: "the whole episode, knowing the opponent" };
  const terms = [
    episode.belief && ["it expected", `What the agent predicted of the ${other}, before it moved.`],
    episode.policy && ["its chances", "The probabilities from which its move was drawn."],
    match.kind && ["best move", `The move that earns most over ${judgedBy[match.column] ?? "this round alone"}.`],
    match.kind && ["main cause", "The largest source of the round's cost."],
    ...distinct(episode.source.filter((_, row) => isCostly(row))).map((place) => data.sources[place][0]).map((term) => [term, data.definitions[term]]),
    match.kind && ["cost", `The round's ${match.kind}, in points. It averages over the agent's chances, so a best move that it drew by luck still has a cost.`],
  ];
  return html("figure", { "data-table": "" }, html("figcaption", {}, title),
    html("div", { class: "scroll", tabindex: 0, role: "region", "aria-label": title },
      html("table", { class: "moves" }, html("thead", {}, html("tr", {}, headings)), html("tbody", {}, rows))),
    html("p", { class: "quiet" }, `${part}Choose a round's number to see all that was recorded in it, such as a model's prompt and reply.`),
    termList(terms.filter(Boolean)));
}
