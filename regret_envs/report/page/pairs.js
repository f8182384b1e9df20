// The part of the page that shows one pair of puzzles, and one agent's answers. It is drawn from the address alone.

// `text`, marked if it is not what the twin has in its place.
const markedUnless = (twins, text, shown = text) => (String(text) === String(twins) ? String(shown) : html("mark", {}, String(shown)));

function factsOfTwin(twin, other) {
  const [own, theirs] = twin.names;
  const payoffs = twin.payoffs.map((row, a) =>
    [own[a], ...row.map(([mine, its], y) => [markedUnless(other.payoffs[a][y][0], mine), `, ${its}`])]);
  const history = twin.history.flatMap((moves, round) =>
    [round ? "; " : "", markedUnless(other.history[round], moves, `${moves[0]} against ${moves[1]}`)]);
  const pool = twin.pool.map(([name, rule], place) => [markedUnless(other.pool[place][0], name), `${textOf(rule)}.`]);
  return [
    smallTable("Payoffs", ["agent \\ other", ...theirs], payoffs, "payoffs"),
    html("p", {}, html("b", {}, "Moves so far: "), history.length ? history : "none"),
    html("p", {}, html("b", {}, "Rounds left, this one included: "), markedUnless(other.rounds_left, twin.rounds_left)),
    html("p", {}, html("b", {}, "The opponent is one of these:")),
    termList(pool, "rules"),
  ];
}

function whyOfTwin(twin) {
  const members = twin.pool.map(([name, , chance, best]) => [name, chance, best]);
  const worth = twin.worth.map((row) => (row[0] === twin.best ? row.map((text) => html("b", {}, text)) : row));
  return [
    html("h4", {}, `Why ${twin.best} is best`),
    html("p", {}, twin.reason),
    smallTable("What each move is worth", data.worth, worth),
    smallTable("Who the opponent may be", ["opponent", "its chance", "best move against it alone"], members),
  ];
}

// The replies are open, and the prompts, which repeat the puzzle, are folded.
function answerToTwin(attempt, place) {
  const texts = attempt.records[place].map(([kind, title, lines]) => {
    const text = html("pre", { tabindex: 0 }, textOf(lines));
    return html("details", ["reply", "reasoning"].includes(kind) ? { open: "" } : {}, html("summary", {}, data.lines[title]), text);
  });
  return [html("p", { class: attempt.isWrong[place] ? "alert" : "note" }, attempt.answers[place]), ...texts];
}

function pairShown(attempt) {
  const { difference, twins } = data.pairs[attempt.pair];
  const columns = twins.map((twin, place) => html("div", { class: "twin" },
    html("div", {}, html("h3", {}, place ? "The second puzzle" : "The first puzzle"), factsOfTwin(twin, twins[1 - place])),
    html("div", {}, html("h4", {}, "The agent's answer"), answerToTwin(attempt, place)),
    html("div", {}, whyOfTwin(twin))));
  return [html("p", { class: "answer" }, difference), html("div", { class: "twins" }, columns)];
}

function showPair(address) {
  if (!byId("pair")) return;
  const nearest = (cells, name) => (cells.some((each) => each[name] === address.get(name)) ? cells.filter((each) => each[name] === address.get(name)) : cells);
  const ofTheAgent = data.cells.filter(({ agent }) => agent === nearest(data.cells, "agent")[0].agent);
  const fitting = nearest(ofTheAgent, "skill");
  const cell = fitting.find(({ attempts }) => attempts.length) ?? fitting[0];
  const attempt = cell.attempts.find(({ label }) => label === address.get("pair")) ?? cell.attempts[0];
  const shown = { agent: cell.agent, skill: cell.skill, pair: attempt?.label };
  const isMissing = Object.keys(shown).some((name) => address.get(name) && address.get(name) !== shown[name]);
  const change = (changes) => go({ ...shown, pair: null, at: "pairs", ...changes });
  fillMenu("choose-agent", distinct(data.cells.map(({ agent }) => agent)).map((name) => [name, name]), cell.agent, (agent) => change({ agent }));
  fillMenu("choose-skill", ofTheAgent.map(({ skill }) => [skill, skill]), cell.skill, (skill) => change({ skill }));
  fillMenu("choose-pair", cell.attempts.map(({ label, score }) => [label, `${label} (scored ${score})`]), !isMissing && attempt?.label, (pair) => change({ pair }));
  byId("choose-pair").disabled = !attempt;
  if (isMissing) {
    const instead = { agent: cell.agent, skill: cell.skill, at: "pairs" };
    return byId("pair").replaceChildren(missingNotice("the pair that the address names. It holds only pairs in which an agent lost points", `See the ${cell.skill} pairs of ${cell.agent}`, instead));
  }
  const count = (number) => number.toLocaleString("en");
  const summary = cell.wrong
    ? `${cell.agent} lost points in ${count(cell.wrong)} of its ${count(cell.played)} ${cell.skill} pairs.`
    : `${cell.agent} got every ${cell.skill} pair right.`;
  const held = cell.hasRows
    ? ` This page holds ${count(cell.attempts.length)} of them. The command regret-envs transcript prints any pair.`
    : " These results came from an exported file, which has no moves. So there are no pairs to show.";
  byId("pair").replaceChildren(
    html("p", { class: "quiet", "aria-live": "polite" }, summary + (cell.attempts.length < cell.wrong ? held : "")),
    ...(attempt ? [copyButton("pair", { ...shown, at: "pairs" }), ...pairShown(attempt)] : []));
}
