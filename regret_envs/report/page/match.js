// The part of the page that shows one match. It is drawn from the address alone.

const seatTitle = ({ game, seat }) => (seat ? `${game}, from seat ${seat}` : game);
const addressOf = (match) => ({ game: data.seats[match.seat].game, seat: data.seats[match.seat].seat, opponent: match.opponent, agent: match.agent });

// The match that the address names or, where a part of that is missing, the nearest.
function chosenMatch(address) {
  if (!address.has("game") && data.start) return chosenMatch(new URLSearchParams(data.start.slice(1)));
  let found = data.matches;
  for (const name of ["game", "seat", "opponent", "agent"]) {
    const fitting = found.filter((match) => String(addressOf(match)[name]) === address.get(name));
    found = fitting.length ? fitting : found;
  }
  return found[0];
}

function showMatch(address) {
  if (!byId("match")) return;
  const match = chosenMatch(address);
  const seat = data.seats[match.seat];
  const inThisGame = data.matches.filter((each) => each.seat === match.seat);
  const rivals = inThisGame.filter((each) => each.opponent === match.opponent);
  const change = (changes) => go({ ...addressOf(match), ...changes });
  const switchTo = (changes) => {
    const nearest = chosenMatch(new URLSearchParams({ ...addressOf(match), ...changes }));
    go({ ...addressOf(nearest), episode: null, round: null });
  };
  const seats = Object.entries(data.seats).map(([id, each]) => [id, seatTitle(each)]);
  fillMenu("choose-seat", seats, match.seat, (id) => switchTo({ game: data.seats[id].game, seat: data.seats[id].seat }));
  fillMenu("choose-opponent", distinct(inThisGame.map((each) => each.opponent)).map((name) => [name, name]), match.opponent, (opponent) => switchTo({ opponent }));
  fillMenu("choose-agent", rivals.map(({ agent }) => [agent, agent]), match.agent, (agent) => switchTo({ agent }));
  byId("match-title").textContent = `${match.agent} against ${match.opponent} in ${seatTitle(seat)}`;
  showGameAndFacts(match);
  showEpisode(match, address, change);
  showCurves(match, rivals, address, change);
  showCostliest(match);
  showCalibration(match);
  showBound(match);
  offerToSaveTables(byId("happened"));
}

function showGameAndFacts(match) {
  const game = byId(match.seat).cloneNode(true);
  game.removeAttribute("id");
  for (const rule of game.querySelectorAll("[data-opponent]")) if (rule.dataset.opponent !== match.opponent) rule.remove();
  if (!game.querySelector("dl").textContent.includes(" you")) game.querySelector(".you")?.remove();
  byId("match-game").replaceChildren(game);
  const facts = Object.entries(match.facts);
  byId("match-facts").replaceChildren(
    html("dl", { class: "facts" }, facts.flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)])),
    html("p", { class: "quiet" }, `These are means over ${match.played === 1 ? "1 episode" : `${match.played.toLocaleString("en")} episodes, with 95% intervals`}. `,
      match.kind && match.episodes[0]?.policy ? "Return counts the moves that were drawn, and regret averages over their chances. So the two need not add up to the best return." : ""),
    termList(facts.map(([term]) => [term, data.definitions[term]])));
}

function showEpisode(match, address, change) {
  const episode = match.episodes.find(({ label }) => label === address.get("episode")) ?? match.episodes[0];
  const hasCost = match.episodes[0]?.cost.some((cost) => cost > 0) && match.played > 1;
  const options = match.episodes.map(({ label }, place) => [label, place === 0 && hasCost ? `${label} (has the costliest round)` : label]);
  fillMenu("choose-episode", options, episode?.label, (label) => change({ episode: label, round: null }));
  if (!episode) return byId("moves").replaceChildren("This page has no room for this match's episodes. The command regret-envs transcript prints them.");
  const focused = document.activeElement.id;
  const open = (round) => change({ episode: episode.label, round });
  byId("moves").replaceChildren(episodeTable(match, episode, Number(address.get("round")), open));
  if (match.episodes.length < match.played) {
    const shown = `This page holds ${match.episodes.length} of the ${match.played.toLocaleString("en")} episodes.`;
    byId("moves").append(html("p", { class: "quiet" }, `${shown} The command regret-envs transcript prints any of them.`));
  }
  if (focused.startsWith("round-")) byId(focused)?.focus({ preventScroll: true });
}

const lineOf = (match, name, words) => ({ name: words, rounds: match.rounds, values: match.curves?.[name] });

function showCurves(match, rivals, address, change) {
  const names = distinct([match.column, "lookahead_regret", "regret", ...data.cooperation]).filter((name) => match.curves?.[name]);
  const name = names.find((each) => each === address.get("measure")) ?? names[0];
  const termOf = (each, series) => (series === "regret" && each.kind === "regret in hindsight" ? each.kind : data.series[series]);
  fillMenu("choose-measure", names.map((each) => [each, termOf(match, each)]), name, (measure) => change({ measure }));
  // Two kinds of regret never share a chart.
  const others = rivals.filter((each) => each !== match && each.curves?.[name] && termOf(each, name) === termOf(match, name));
  const overlaid = others.filter(({ agent }) => address.getAll("with").includes(agent));
  const focused = document.activeElement.id;
  const boxes = others.map((each, place) => {
    const box = html("input", { type: "checkbox", id: `with-${place}` });
    box.checked = overlaid.includes(each);
    box.onchange = () => change({ with: others.filter((other) => (other === each ? box.checked : overlaid.includes(other))).map(({ agent }) => agent) });
    return html("label", {}, box, ` ${each.agent}`);
  });
  byId("choose-others").replaceChildren(...(boxes.length ? [html("legend", {}, "Draw other agents in the same chart"), ...boxes] : []));
  if (focused.startsWith("with-")) byId(focused)?.focus({ preventScroll: true });

  const term = name ? termOf(match, name) : "";
  const lines = [match, ...overlaid].map((each) => lineOf(each, name, each.agent));
  if (!overlaid.length) Object.assign(lines[0], { low: match.curves?.[`${name}_low`], high: match.curves?.[`${name}_high`] });
  const title = `Mean ${term} in each round, against ${match.opponent} in ${seatTitle(data.seats[match.seat])}`;
  const share = { cooperation: "share of moves that are C", expected_cooperation: "its chance of C" }[name];
  lineChart(byId("curves"), title, share ?? `${term} (points)`, lines, share ? { format: percent, peak: 1 } : {});
}

function showCostliest(match) {
  const entry = ([place, number, row]) => {
    const costly = data.matches[place];
    const [seat, episode] = [data.seats[costly.seat], costly.episodes[number]];
    const round = episode.first + row;
    const address = new URLSearchParams({ ...addressOf(costly), episode: episode.label, round, at: `round-${round}` });
    const best = episode.best[row].map((move) => seat.labels[move]).join(" or ");
    const played = episode.best[row].includes(episode.move[row])
      ? `It played ${seat.labels[episode.move[row]]}, a best move, but might have played another`
      : `It played ${seat.labels[episode.move[row]]} where ${best} was best`;
    const levels = costly.agent === match.agent ? "" : ` as ${costly.agent}`;
    return html("li", {}, html("a", { href: `#${address}` }, `${seatTitle(seat)} against ${costly.opponent}${levels}, round ${round}`),
      `. ${played}. Cost: ${points(episode.cost[row])} points of ${costly.kind}. Main cause: ${data.sources[episode.source[row]][0]}.`);
  };
  const rounds = data.costliest[match.player];
  const none = rounds ? "It has no costly round." : "This page lists them only for the first agents of the leaderboard.";
  byId("costliest-title").textContent = `The costliest rounds of ${JSON.parse(match.player)[0]}, in all its matches`;
  byId("costliest").replaceChildren(...(rounds?.length ? rounds.map(entry) : [none]));
}

function showCalibration(match) {
  const bins = data.calibration[match.player];
  byId("forecasts").hidden = !bins;
  if (!bins) return;
  const chart = new Chart(byId("calibration"), `What ${JSON.parse(match.player)[0]} predicted, and what came`);
  const [left, top, size, ticks] = [58, chart.y + 12, Math.min(chart.width - 80, 260), [0, 0.25, 0.5, 0.75, 1]];
  const [x, y] = [(share) => left + size * share, (share) => top + size * (1 - share)];
  chart.verticalAxis(y, ticks, left, left + size, "how often it came true", percent);
  chart.add(svg("line", { x1: x(0), y1: y(0), x2: x(1), y2: y(1), class: "mark" }));
  const most = Math.max(...bins.map(([count]) => count));
  for (const [count, forecast, frequency] of bins) {
    const dot = svg("circle", { cx: x(forecast), cy: y(frequency), r: 3 + 7 * Math.sqrt(count / most), fill: COLOURS[0] });
    chart.readable(dot, `${count.toLocaleString("en")} predictions of about ${percent(forecast)}: ${percent(frequency)} came true`);
  }
  chart.y = y(0);
  chart.horizontalAxis(x, ticks, top, "the probability that it gave", percent);
  chart.show();
}

function showBound(match) {
  const words = (name) => data.series[name] + (name === "bound" && !data.boundIsValid ? " (no guarantee)" : "");
  const lines = (names) => names.map((name) => lineOf(match, name, words(name)));
  const where = `${match.agent} against ${match.opponent} in ${seatTitle(data.seats[match.seat])}`;
  lineChart(byId("bounds"), `Regret and its bounds: ${where}`, "points in a round", lines(["regret", "tight_bound", "bound"]));
  lineChart(byId("terms"), `The three terms: ${where}`, "size of the term", lines(["prediction_error", "policy_error", "policy_mismatch"]));
  byId("confidence").textContent = `The confidence bound for an episode of this match is ${match.confidence}.`;
}
