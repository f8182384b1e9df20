// The first two figures: each agent's standing, and the sources of its regret.

// A row for each entry, under the heading of its group. `draw` gets the entry and the middle of its row.
function rowsOf(chart, entries, left, draw) {
  const isNarrow = left < 20;
  entries.forEach((entry, place) => {
    if (entry.group && entry.group !== entries[place - 1]?.group) {
      const lines = wrapped(entry.group, chart.width);
      chart.add(labels(0, chart.y + 20, lines, "faint haloed"));
      chart.y += 8 + LINE * lines.length;
    }
    const lines = wrapped(entry.name, isNarrow ? chart.width - 50 : left - 14);
    const more = LINE * (lines.length - 1);
    chart.add(labels(0, chart.y + (isNarrow ? 14 : 17), lines, "haloed"));
    draw(entry, chart.y + (isNarrow ? 27 + more : 13));
    chart.y += more + (isNarrow ? 38 : 26);
  });
}

// Where the plot begins. On a narrow screen each name stands above its row.
function marginFor(chart, entries) {
  return chart.width < 520 ? 14 : Math.min(Math.max(...entries.map(({ name }) => textWidth(name))) + 26, 0.35 * chart.width);
}

function drawStandings() {
  if (!byId("standings")) return;
  const chart = new Chart(byId("standings"), data.title);
  const ends = [...data.standings.flatMap((each) => each.ends), ...data.marks.map(([, score]) => score)];
  const [least, most] = [Math.min(...ends, ...(data.axis.includes("regret") ? [0] : [])), Math.max(...ends)];
  const padding = 0.04 * (most - least) || 1;
  const [left, right] = [marginFor(chart, data.standings), chart.width - 62];
  const x = (value) => left + ((right - left) * (value - least + padding)) / (most - least + 2 * padding);

  // A baseline's name stands clear of the others' dashes if it can, on the first line where it covers no other name.
  const named = [];
  for (const [words, score, text] of [...data.marks].sort((a, b) => a[1] - b[1])) {
    const width = textWidth(words);
    const starts = [width / 2, width - 4, 4].map((before) => Math.min(Math.max(x(score) - before, 0), chart.width - width));
    const covers = (at) => data.marks.some(([, other]) => other !== score && at - 4 < x(other) && x(other) < at + width + 4);
    const start = starts.find((at) => !covers(at)) ?? starts[0];
    const clashes = (line) => named.some((other) => other.line === line && start < other.end + 8);
    named.push({ words, score, text, start, end: start + width, line: [...data.marks.keys()].find((line) => !clashes(line)) });
  }
  const top = (chart.y += named.length ? LINE * (1 + Math.max(...named.map(({ line }) => line))) + 4 : 6);
  rowsOf(chart, data.standings, left, ({ name, ends: [mean, low, high], text }, y) => {
    chart.add(svg("line", { x1: x(low), x2: x(high), y1: y, y2: y, class: "ink", "stroke-width": 2 }));
    chart.readable(svg("circle", { cx: x(mean), cy: y, r: 4.5, class: "ink" }), `${name}: ${text.join(" ")}`);
    chart.add(label(chart.width, y + 4, "end", text[0]));
  });
  for (const { words, score, text, start, line } of named) {
    chart.marks.unshift(svg("line", { x1: x(score), x2: x(score), y1: top - 2 - LINE * line, y2: chart.y, class: "mark" }));
    chart.readable(label(start, top - 6 - LINE * line, "start", words, "faint"), `${words}: ${text}`);
  }
  chart.horizontalAxis(x, ticksBetween(least - padding, most + padding, chart.width < 520 ? 4 : 7), top, data.axis);
  chart.show();
}

function drawShares() {
  if (!byId("shares")) return;
  const chart = new Chart(byId("shares"), "Where each agent's regret comes from");
  const [left, right] = [marginFor(chart, data.shares), chart.width - 20];
  const x = (share) => left + (right - left) * share;
  const drawn = data.sources.filter((_, place) => data.shares.some(({ parts }) => parts[place][1] !== "0%"));
  chart.legend(drawn.map(([words, fill]) => [words, svg("rect", { x: 8, y: -10, width: 14, height: 12, fill })]));
  const top = chart.y;
  rowsOf(chart, data.shares, left, ({ name, parts }, y) => {
    let start = 0;
    parts.forEach(([share, text], place) => {
      if (text === "0%") return;
      const [words, fill] = data.sources[place];
      const width = x(share) - left;
      chart.readable(svg("rect", { x: x(start), y: y - 9, width: Math.max(width - 1, 1), height: 18, fill }), `${name}: ${text} ${words}`);
      const inside = [`${words} ${text}`, text].find((each) => textWidth(each) + 8 < width);
      const ink = words === "action" ? "on-dark" : "on-light";
      if (inside) chart.add(svg("text", { x: x(start) + 4, y: y + 4, class: ink, "pointer-events": "none" }, inside));
      start += share;
    });
  });
  chart.horizontalAxis(x, [0, 0.25, 0.5, 0.75, 1], top, "share of its regret", percent);
  chart.show();
}
