"use strict";
// Everything from the data enters the page as a text node, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const TERMS = ["prediction_error", "policy_error", "policy_mismatch"];
const PAYOFFS = ["bound", "tight_bound", "regret", "lookahead_regret"];
const FACTS = {
  return: "return",
  regret: "one-step regret",
  lookahead_regret: "lookahead regret",
  avoidable_regret: "avoidable regret",
  tight_bound: "tight bound",
  confidence_bound: "confidence bound",
  cooperation: "share of C",
  brier: "Brier score of its belief",
};

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const short = (value) => String(Number(value.toPrecision(3)));
const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

function pen(name) {
  const [, stroke, dashes] = data.series[name];
  const width = name === "lookahead_regret" ? 2.5 : 1.8;
  return { stroke, fill: "none", "stroke-width": width, "stroke-dasharray": dashes.map((d) => 2 * d).join(" ") };
}

// One scale for all agents. It turns logarithmic where the largest series would flatten the smallest.
function scale(cells, names) {
  const peaks = names.map((name) => Math.max(0, ...cells.map((cell) => Math.max(0, ...(cell.curves[name] || [])))));
  const top = Math.max(...peaks) || 1;
  const least = Math.max(Math.min(top, ...peaks.filter((peak) => peak > 1e-4 * top)), 1e-3 * top);
  const unit = 10 ** Math.floor(Math.log10(least));
  if (top <= 8 * least) {
    const power = 10 ** Math.floor(Math.log10(top / 2));
    const step = [1, 2, 5, 10].map((size) => size * power).find((size) => top / size <= 4);
    const ticks = Array.from({ length: Math.floor(top / step) + 1 }, (_, i) => i * step);
    return { ticks, share: (value) => value / top };
  }
  const height = (value) => (value < unit ? value / unit : 1 + Math.log10(value / unit));
  const ticks = Array.from({ length: Math.floor(height(top)) }, (_, i) => unit * 10 ** i);
  return { ticks: [0, ...ticks], share: (value) => height(value) / height(top) };
}

function chart(cell, names, { ticks, share }, height, label) {
  const [first, last] = [cell.x[0], cell.x.at(-1)];
  const x = (round) => 40 + (245 * (round - first)) / (last - first || 1);
  const y = (value) => height - 20 - (height - 30) * Math.min(share(Math.max(value, 0)), 1.04);
  const points = (values) => values.flatMap((value, i) => (value === null ? [] : [`${x(cell.x[i])},${y(value)}`]));
  const marks = ticks.flatMap((tick) => [
    svg("line", { x1: 40, x2: 285, y1: y(tick), y2: y(tick), stroke: "#e5e5e5" }),
    text(35, y(tick) + 4, "end", short(tick)),
  ]);
  marks.push(text(40, height - 5, "start", `round ${first}`), text(285, height - 5, "end", last.toLocaleString("en")));
  if (names.includes("regret") && cell.curves.regret_low) {
    const band = [...points(cell.curves.regret_low), ...points(cell.curves.regret_high).reverse()];
    marks.push(svg("polygon", { points: band.join(" "), opacity: 0.12 }));
  }
  for (const name of names.filter((each) => cell.curves[each])) {
    const line = points(cell.curves[name]);
    const drawn = line.length > 1 ? line.join(" ") : `${line[0]} 285,${line[0].split(",")[1]}`;
    marks.push(svg("polyline", { points: drawn, ...pen(name) }, svg("title", {}, data.series[name][0])));
  }
  return svg("svg", { viewBox: `0 0 290 ${height}`, role: "img", "aria-label": label }, ...marks);
}

function facts(cell) {
  const suffixes = { confidence_bound: ` (context: ${cell.context})`, regret: cell.hindsight ? " (in hindsight)" : "" };
  const rows = Object.entries(cell.facts).map(([name, value]) => [FACTS[name] + (suffixes[name] || ""), value]);
  rows.push(["commonest actions", cell.actions]);
  return html("dl", {}, ...rows.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function showMatchup(name) {
  const cells = data.cells.filter((cell) => cell.matchup === name);
  const [payoffs, terms] = [scale(cells, PAYOFFS), scale(cells, TERMS)];
  const card = (cell) =>
    html("div", { class: "card" }, html("h3", {}, cell.agent),
      chart(cell, PAYOFFS, payoffs, 170, "regret and bounds by round"),
      chart(cell, TERMS, terms, 115, "the bound's three terms by round"),
      facts(cell));
  byId("cards").replaceChildren(...cells.map(card));
}

function distribution([title, labels, chances]) {
  const box = (chance, i) =>
    html("span", { style: `background: rgba(86, 180, 233, ${0.08 + 0.8 * chance})` },
      html("small", {}, labels[i]), chance.toFixed(2));
  const shown = chances ? html("div", { class: "chances" }, ...chances.map(box)) : html("small", {}, "not given");
  return [html("h4", {}, title), shown];
}

function costlyRound(round, place) {
  const block = (title, words) => [html("h4", {}, title), html("pre", {}, words)];
  return html("details", place ? {} : { open: "" },
    html("summary", {}, html("b", {}, round.cost), ` · ${round.title}`),
    html("p", {}, round.played),
    ...(round.messages.length ? block("Said before the round", round.messages.join("\n\n")) : []),
    ...round.distributions.flatMap(distribution),
    ...round.exchanges.flatMap(({ prompt, reasoning, reply }) =>
      [...block("Prompt", prompt), ...(reasoning ? block("Reasoning", reasoning) : []), ...block("Reply", reply)]),
    ...(round.info ? block("Also recorded", round.info) : []));
}

function calibration(bins) {
  const [x, y] = [(share) => 45 + 210 * share, (share) => 222 - 210 * share];
  const most = Math.max(...bins.map(([count]) => count));
  const marks = [0, 0.5, 1].flatMap((tick) => [text(x(tick), 240, "middle", tick), text(32, y(tick) + 4, "end", tick)]);
  for (const [count, forecast, frequency] of bins) {
    const about = svg("title", {}, `${count} forecasts of about ${short(forecast)}; ${short(frequency)} came true`);
    const r = 3 + 7 * Math.sqrt(count / most);
    marks.push(svg("circle", { cx: x(forecast), cy: y(frequency), r, fill: "#0072B2", opacity: 0.75 }, about));
  }
  return [
    html("h3", {}, "Calibration of its beliefs"),
    html("p", { class: "quiet" }, "How often an outcome came (up) against the probability given to it (across). " +
      "Good forecasts lie on the diagonal; a larger dot holds more of them."),
    svg("svg", { viewBox: "0 0 270 250", role: "img", "aria-label": "calibration" },
      svg("path", { d: "M45 222V12H255V222ZL255 12", stroke: "#bbb", fill: "none" }), ...marks),
  ];
}

function showAgent(place) {
  const agent = data.agents[place];
  byId("agent").value = place;
  byId("diagnosis").textContent = agent.diagnosis;
  byId("costliest").replaceChildren(...agent.rounds.map(costlyRound));
  byId("calibration").replaceChildren(...(agent.calibration.length ? calibration(agent.calibration) : []));
}

const matchups = [...new Set(data.cells.map((cell) => cell.matchup))];
byId("matchup").append(...matchups.map((name, place) => html("option", { value: place }, name)));
byId("matchup").onchange = (event) => showMatchup(matchups[event.target.value]);
byId("agent").append(...data.agents.map((agent, place) => html("option", { value: place }, agent.name)));
byId("agent").onchange = (event) => showAgent(event.target.value);
for (const link of document.querySelectorAll("[data-agent]")) link.onclick = () => showAgent(link.dataset.agent);
for (const [name, [words]] of Object.entries(data.series)) {
  const sample = svg("svg", { viewBox: "0 0 28 8" }, svg("path", { d: "M0 4H28", ...pen(name) }));
  byId("legend").append(html("span", {}, sample, name === "bound" ? data.bound : words));
}
showMatchup(matchups[0]);
showAgent(0);
