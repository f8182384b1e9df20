// The part of the page that shows one match. It is drawn from the address alone.

const seatTitle = (match) => data.seats[match.seat].title;
const matchTitle = (match) => `${match.agent} against ${match.opponent} in ${seatTitle(match)}`;
const addressOf = (match) => ({ game: data.seats[match.seat].game, seat: data.seats[match.seat].seat, opponent: match.opponent, agent: match.agent });

// The match that the address names or, where a part of that is missing, the nearest.
function chosenMatch(address) {
  if (!["game", "seat", "opponent", "agent"].some((name) => address.get(name)) && data.start) return chosenMatch(new URLSearchParams(data.start.slice(1)));
  let found = data.matches;
  for (const name of ["game", "seat", "opponent", "agent"]) {
    const fitting = found.filter((match) => String(addressOf(match)[name]) === address.get(name));
    found = fitting.length ? fitting : found;
  }
  return found[0];
}

const isMissing = (match, address) => Object.entries(addressOf(match)).some(([name, value]) => address.get(name) && address.get(name) !== String(value));

function showMatch(address) {
  if (!byId("match")) return;
  const match = chosenMatch(address);
  const isShown = !isMissing(match, address);
  const inThisGame = data.matches.filter((each) => each.seat === match.seat);
  const rivals = inThisGame.filter((each) => each.opponent === match.opponent);
  const change = (changes, steady) => go({ ...addressOf(match), ...changes }, steady);
  const switchTo = (changes) => {
    const nearest = chosenMatch(new URLSearchParams({ ...addressOf(match), ...changes }));
    go({ ...addressOf(nearest), episode: null, round: null, at: "match" });
  };
  const seats = Object.entries(data.seats).map(([id, { title }]) => [id, title]);
  fillMenu("choose-seat", seats, isShown && match.seat, (id) => switchTo({ game: data.seats[id].game, seat: data.seats[id].seat }));
  fillMenu("choose-opponent", distinct(inThisGame.map((each) => each.opponent)).map((name) => [name, name]), isShown && match.opponent, (opponent) => switchTo({ opponent }));
  fillMenu("choose-agent", rivals.map(({ agent }) => [agent, agent]), isShown && match.agent, (agent) => switchTo({ agent }));
  for (const part of document.querySelectorAll("[data-match]")) part.hidden = !isShown;
  for (const part of document.querySelectorAll("[data-rows]")) part.hidden = !match.hasRows;
  const link = { ...addressOf(match), at: "match" };
  byId("match-missing").replaceChildren(isShown ? "" : missingNotice("the matchup that the address names", `See ${matchTitle(match)} instead`, link));
  byId("match-title").textContent = isShown ? matchTitle(match) : "";
  if (!isShown) return byId("moves").replaceChildren();
  byId("match-link").replaceChildren(copyButton("matchup", link));
  showGameAndFacts(match);
  showEpisode(match, address, change);
  showCurves(match, rivals, address, change);
  showCostliest(match);
  showChartsOfMatch(address);
}

// Those that can be folded away.
function showChartsOfMatch(address) {
  if (!byId("match")) return;
  showCalibration(chosenMatch(address));
  showBound(chosenMatch(address));
}

function showGameAndFacts(match) {
  const game = byId(match.seat).cloneNode(true);
  game.removeAttribute("id");
  for (const added of game.querySelectorAll(".save, .wide")) added.remove();
  for (const rule of game.querySelectorAll("[data-opponent]")) if (rule.dataset.opponent !== match.opponent) rule.remove();
  if (!game.querySelector("dl").textContent.includes(" you")) game.querySelector(".you")?.remove();
  byId("match-game").replaceChildren(game);
  const facts = Object.entries(match.facts);
  byId("match-facts").replaceChildren(
    html("dl", { class: "facts" }, facts.flatMap(([term, value]) => [html("dt", {}, term), html("dd", {}, value)])),
    html("p", { class: "quiet" }, `These are means over ${match.played === 1 ? "1 episode" : `${match.played.toLocaleString("en")} episodes, with 95% intervals`}. `,
      match.kind && match.episodes.length && roundOf(match.episodes[0].rounds[0]).chances ? "Return counts the moves that were drawn, and regret averages over their chances. So the two need not add up to the best return." : ""),
    termList(facts.map(([term]) => [term, data.definitions[term]])));
}

function showEpisode(match, address, change) {
  const show = (...parts) => byId("moves").replaceChildren(...parts);
  const episode = address.get("episode") ? match.episodes.find(({ label }) => label === address.get("episode")) : match.episodes[0];
  const hasCost = match.episodes[0]?.rounds.some((line) => roundOf(line).cause) && match.played > 1;
  const options = match.episodes.map(({ label }, place) => [label, place === 0 && hasCost ? `${label} (has the costliest round)` : label]);
  fillMenu("choose-episode", options, episode?.label, (label) => change({ episode: label, round: null, at: "episode" }));
  if (!match.hasRows) return show("These results came from an exported file, which has no rounds. So there are no curves or episodes to show.");
  if (!match.episodes.length) return show("This page has no room for this matchup's episodes. The command regret-envs transcript prints them.");
  const instead = { ...addressOf(match), episode: (episode ?? match.episodes[0]).label, at: "episode" };
  const missing = (what) => missingNotice(`the ${what} that the address names`, `See ${instead.episode} instead`, instead);
  const opened = Number(address.get("round"));
  const open = (round, steady) => change({ episode: episode.label, round, at: round ? `round-${round}` : "episode" }, steady);
  if (!episode) show(missing("episode"));
  else if (address.get("round") && !(opened - episode.first in episode.rounds)) show(missing("round"));
  else show(episodeTable(match, episode, opened, open));
  if (match.episodes.length < match.played) {
    const shown = `This page holds ${match.episodes.length} of the ${match.played.toLocaleString("en")} episodes.`;
    byId("moves").append(html("p", { class: "quiet" }, `${shown} The command regret-envs transcript prints any of them.`));
  }
}

const lineOf = (match, name, words) => ({ name: words, rounds: match.rounds, values: match.curves?.[name] });

function showCurves(match, rivals, address, change) {
  const names = distinct([match.column, "lookahead_regret", data.seats[match.seat].hasOneStep && "regret", ...data.cooperation]).filter((name) => match.curves?.[name]);
  const name = names.find((each) => each === address.get("measure")) ?? names[0];
  const termOf = (each, series) => (series === "regret" && each.kind === "regret in hindsight" ? each.kind : data.series[series]);
  fillMenu("choose-measure", names.map((each) => [each, termOf(match, each)]), name, (measure) => change({ measure, at: "by-round" }));
  // Two kinds of regret never share a chart.
  const others = rivals.filter((each) => each !== match && each.curves?.[name] && termOf(each, name) === termOf(match, name));
  const overlaid = others.filter(({ agent }) => address.getAll("with").includes(agent));
  const boxes = others.map((each, place) => {
    const box = html("input", { type: "checkbox", id: `with-${place}` });
    box.checked = overlaid.includes(each);
    box.onchange = () => change({ with: others.filter((other) => (other === each ? box.checked : overlaid.includes(other))).map(({ agent }) => agent), at: "by-round" }, box.id);
    return html("label", {}, box, ` ${each.agent}`);
  });
  byId("choose-others").replaceChildren(...(boxes.length ? [html("legend", {}, "Draw other agents in the same chart"), ...boxes] : []));

  const term = name ? termOf(match, name) : "";
  const lines = [match, ...overlaid].map((each) => lineOf(each, name, each.agent));
  if (!overlaid.length) Object.assign(lines[0], { low: match.curves?.[`${name}_low`], high: match.curves?.[`${name}_high`] });
  const title = `Mean ${term} in each round, against ${match.opponent} in ${seatTitle(match)}`;
  const share = { cooperation: "share of moves that are C", expected_cooperation: "its chance of C" }[name];
  lineChart(byId("curves"), title, share ?? `${term} (points)`, lines, share ? { format: percent, peak: 1 } : {});
}

function showCostliest(match) {
  const entry = ([place, number, row]) => {
    const costly = data.matches[place];
    const episode = costly.episodes[number];
    const [round, { sentence, verdict }] = [episode.first + row, roundOf(episode.rounds[row])];
    const address = new URLSearchParams({ ...addressOf(costly), episode: episode.label, round, at: `round-${round}` });
    const levels = costly.agent === match.agent ? "" : ` as ${costly.agent}`;
    const kind = costly.kind === match.kind ? "" : ` Here the cost is ${costly.kind}.`;
    return html("li", {}, html("a", { href: `#${address}` }, `${seatTitle(costly)} against ${costly.opponent}${levels}, round ${round}`), `. ${sentence} ${verdict}${kind}`);
  };
  const rounds = data.costliest[match.player];
  byId("costliest-title").textContent = `The costliest rounds of ${match.playerName}, in all its matchups`;
  byId("costliest").replaceChildren(...(rounds ?? []).map(entry));
  byId("no-costliest").textContent = rounds ? (rounds.length ? "" : "It has no costly round.") : "This page lists them only for the first agents of the leaderboard.";
}

function showCalibration(match) {
  const bins = data.calibration[match.player];
  byId("forecasts").hidden = !bins;
  if (!bins) return;
  const chart = new Chart(byId("calibration"), `What ${match.playerName} predicted, and what came`);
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
  const where = matchTitle(match);
  lineChart(byId("bounds"), `Regret and its bounds: ${where}`, "points in a round", lines(["regret", "tight_bound", "bound"]));
  lineChart(byId("terms"), `The three terms: ${where}`, "size of the term", lines(["prediction_error", "policy_error", "policy_mismatch"]));
  byId("confidence").textContent = match.confidence ? `The confidence bound for an episode of this matchup is ${match.confidence}.` : "This matchup has no confidence bound.";
}
