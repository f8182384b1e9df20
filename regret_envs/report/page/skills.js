// The charts of a run of puzzles: each agent's score on each skill, and by the number of rounds left.

function drawSkills() {
  if (!byId("skill-scores")) return;
  const { agents, panels } = data.skills;
  const chart = new Chart(byId("skill-scores"), "The score of each skill, with 95% intervals");
  const least = Math.min(0, ...panels.flatMap(({ scores }) => scores.flatMap((each) => each?.ends ?? []))) - 0.08;
  const left = Math.min(Math.max(...agents.map(({ name }) => textWidth(name, "600 12px"))) + 12, 0.4 * chart.width, 190);
  // On a narrow screen the panels stand below each other.
  const across = chart.width - left >= 125 * panels.length ? panels.length : 1;
  const names = agents.map(({ name }) => wrapped(name, left - 8, "600 12px"));
  const [width, ROW] = [(chart.width - left) / across, 5 + LINE * Math.max(...names.map((lines) => lines.length))];
  const dot = (cx, cy, kind, isFilled) => svg("circle", { cx, cy, r: 4, class: isFilled ? kind : `${kind} hollow`, "stroke-width": 1.5 });

  let top = chart.y;
  panels.forEach(({ skill, scores }, place) => {
    const start = left + width * (place % across);
    const x = (score) => start + ((width - 52) * (score - least)) / (1.06 - least);
    if (place % across === 0) top = chart.y + 24;
    const bottom = top + ROW * agents.length;
    chart.add(label(start, top - 7, "start", skill, "heading"));
    for (const tick of least < -0.9 ? [-1, 0, 1] : [0, 0.5, 1]) {
      if (tick < least) continue;
      chart.add(svg("line", { x1: x(tick), x2: x(tick), y1: top, y2: bottom, class: "rule" }), label(x(tick), bottom + 14, "middle", short(tick), "faint"));
    }
    agents.forEach(({ name, isBaseline }, row) => {
      const [y, ink, kind] = [top + ROW * (row + 0.5), isBaseline ? "faint" : "heading", isBaseline ? "baseline" : "agent"];
      if (place % across === 0) chart.add(labels(0, y + 4 - (LINE * (names[row].length - 1)) / 2, names[row], ink));
      if (!scores[row]) return;
      const { ends: [mean, low, high], text, isCredited, shortcut } = scores[row];
      const band = svg("rect", { x: start, y: y - ROW / 2, width: x(shortcut[0]) - start, height: ROW, class: "shortcut", "shape-rendering": "crispEdges" });
      chart.marks.unshift(band);
      chart.add(svg("line", { x1: x(low), x2: x(high), y1: y, y2: y, class: kind, "stroke-width": 2 }));
      chart.readable(dot(x(mean), y, kind, isCredited), `${name}, ${skill}: ${text.join(" ")}, ${isCredited ? "credited" : "not credited"}. The best known shortcut scores ${shortcut[1]}.`);
      chart.add(label(start + width - 16, y + 4, "end", text[0], isBaseline ? "faint" : ""));
    });
    chart.y = bottom + 18;
  });
  chart.legend([
    ["credited", dot(15, -4, "agent", true)],
    ["not credited", dot(15, -4, "agent", false)],
    ["up to the best known shortcut", svg("rect", { x: 6, y: -10, width: 16, height: 12, class: "shortcut" })],
    agents.some(({ isBaseline }) => isBaseline) && ["a baseline", dot(15, -4, "baseline", true)],
  ].filter(Boolean));
  chart.show();
}

function drawRoundsLeft() {
  if (!byId("by-rounds-left")) return;
  const options = { peak: 1, across: "rounds left, this one included", stop: (rounds) => `${rounds} left` };
  lineChart(byId("by-rounds-left"), "Score by the number of rounds left", "score", data.roundsLeft, options);
}
