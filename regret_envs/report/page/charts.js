// What all charts share: text that fits, axes, legends, and values on hover or by the arrow keys.

// Okabe and Ito's colours, which stay apart under colour blindness. Dashes tell lines apart too.
const COLOURS = ["#1f88c9", "#e06a10", "#009e73", "#cc79a7", "#c79200", "#56b4e9", "#8c8c8c"];
const DASHES = ["", "7 3", "2 3", "9 3 2 3"];
const LINE = 16;
const ruler = document.createElement("canvas").getContext("2d");

function textWidth(words, font = "12px") {
  ruler.font = `${font} system-ui, sans-serif`;
  return ruler.measureText(words).width;
}

// A line ends at a space or a comma. A word that is longer than a line ends anywhere.
function wrapped(words, width, font) {
  const lines = [""];
  const fits = (text) => textWidth(text.trimEnd(), font) <= width;
  for (const piece of words.split(/(?<=[ ,])/).flatMap((word) => (fits(word) ? [word] : [...word]))) {
    if (!lines.at(-1) || fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
    else lines.push(piece);
  }
  return lines.map((line) => line.trimEnd());
}

const label = (x, y, anchor, words, kind = "") => svg("text", { x, y, "text-anchor": anchor, class: kind }, words);

const labels = (x, y, lines, kind) => lines.map((line, place) => label(x, y + LINE * place, "start", line, kind));

function ticksBetween(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((size) => size * power).find((size) => (high - low) / size <= most);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step + 0);
}

// A chart is drawn from the top down. `y` is how far it has come, and `stops` are the values that can be read.
class Chart {
  constructor(figure, title) {
    Object.assign(this, { figure, title, marks: [], stops: [], y: 0 });
    this.width = Math.max(figure.clientWidth || byId("best").clientWidth, 280);
    for (const line of wrapped(title, this.width - 4, "600 14px")) this.add(label(0, (this.y += 18), "start", line, "title"));
    this.y += 6;
  }

  add(...marks) {
    this.marks.push(...marks.flat());
  }

  // `shape` shows `words` on hover.
  readable(shape, words) {
    shape.append(svg("title", {}, words));
    this.stops.push([shape, words]);
    this.add(shape);
  }

  legend(entries) {
    let x = 0;
    this.y += LINE;
    for (const [words, sample] of entries) {
      const lines = wrapped(words, this.width - 34);
      if (x && x + textWidth(words) + 30 > this.width) [x, this.y] = [0, this.y + LINE];
      this.add(svg("g", { class: "legend", transform: `translate(${x} ${this.y})` }, sample, labels(27, 0, lines)));
      [x, this.y] = [x + textWidth(words) + 44, this.y + LINE * (lines.length - 1)];
    }
    this.y += 8;
  }

  // Below a plot that reaches from `top` down to `y`.
  horizontalAxis(x, ticks, top, words, format = short) {
    const lines = ticks.map((tick) => svg("line", { x1: x(tick), x2: x(tick), y1: top, y2: this.y, class: "rule" }));
    this.marks.unshift(...lines);
    this.add(ticks.map((tick) => label(x(tick), this.y + 15, "middle", format(tick), "faint")));
    const half = textWidth(words) / 2;
    const middle = (x(ticks[0]) + x(ticks.at(-1))) / 2;
    this.add(label(Math.min(Math.max(middle, half), this.width - half), (this.y += 32), "middle", words, "faint"));
  }

  verticalAxis(y, ticks, left, right, words, format = short) {
    for (const tick of ticks) {
      this.add(svg("line", { x1: left, x2: right, y1: y(tick), y2: y(tick), class: "rule" }));
      this.add(label(left - 6, y(tick) + 4, "end", format(tick), "faint"));
    }
    const title = label(0, 0, "middle", words, "faint");
    title.setAttribute("transform", `translate(11 ${(y(ticks[0]) + y(ticks.at(-1))) / 2}) rotate(-90)`);
    this.add(title);
  }

  show() {
    const size = { width: this.width, height: this.y + 6, viewBox: `0 0 ${this.width} ${this.y + 6}` };
    const chart = svg("svg", { ...size, role: "img", tabindex: 0, "aria-label": this.title }, this.marks);
    const readout = html("span", { class: "readout", "aria-live": "polite" });
    let current = -1;
    const read = (place) => {
      this.stops[current]?.[0].removeAttribute("fill-opacity");
      this.stops[place][0].setAttribute("fill-opacity", 0.55);
      [current, readout.textContent] = [place, this.stops[place][1]];
    };
    this.stops.forEach(([shape], place) => (shape.onpointerenter = () => read(place)));
    chart.onfocus = () => current < 0 && (readout.textContent = "The arrow keys go through the values.");
    chart.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step || !this.stops.length) return;
      event.preventDefault();
      read(Math.min(Math.max(current + step, 0), this.stops.length - 1));
    };
    this.figure.replaceChildren(chart, saveButton("SVG", this.title, () => saveChart(chart)), readout);
  }
}

const roundsInWords = (round) => (data.span > 1 ? `Rounds ${round} to ${round + data.span - 1}` : `Round ${round}`);

// Each line has a `name`, `rounds` and `values`, and may have a band from `low` to `high`.
// `across` names the horizontal axis, and `stop` a place on it.
function lineChart(figure, title, axis, lines, { format = short, peak, across = "round", stop = roundsInWords } = {}) {
  lines = lines.filter((line) => line.values);
  if (!lines.length) return figure.replaceChildren(html("p", { class: "quiet" }, "There is nothing to draw for this matchup."));
  const chart = new Chart(figure, title);
  const rounds = distinct(lines.flatMap((line) => line.rounds)).sort((a, b) => a - b);
  const most = Math.max(...lines.flatMap((line) => line.values)) || 1;
  const floor = Math.min(0, ...lines.flatMap((line) => [...line.values, ...(line.low ?? [])]));
  peak ??= Math.min(Math.max(most, ...lines.flatMap((line) => line.high ?? [])), 1.5 * most);
  const [left, right, top, bottom] = [58, chart.width - 14, chart.y + 8, chart.y + 218];
  const [first, last] = [rounds[0] - 0.5 * data.span, rounds.at(-1) + 0.5 * data.span];
  const x = (round) => left + ((right - left) * (round - first)) / (last - first);
  const y = (value) => bottom - ((bottom - top) * (Math.min(value, peak) - floor)) / (peak - floor);
  const path = (line, values) => values.flatMap((value, i) => (value === null ? [] : [[x(line.rounds[i]), y(value)]]));
  const pen = (place) => ({
    stroke: COLOURS[place % COLOURS.length], "stroke-dasharray": DASHES[place % DASHES.length], "stroke-width": 2, fill: "none",
  });

  chart.verticalAxis(y, ticksBetween(floor, peak, 5), left, right, axis, format);
  lines.forEach((line, place) => {
    const colour = pen(place).stroke;
    if (line.low) chart.add(svg("polygon", { points: [...path(line, line.low), ...path(line, line.high).reverse()], fill: colour, opacity: 0.15 }));
    const drawn = path(line, line.values);
    chart.add(svg("polyline", { points: drawn, ...pen(place) }));
    if (drawn.length <= 25) chart.add(drawn.map(([cx, cy]) => svg("circle", { cx, cy, r: 2.5, fill: colour })));
  });
  for (const round of rounds) {
    const values = lines.flatMap(({ name, rounds, values }) => {
      const value = values[rounds.indexOf(round)] ?? null;
      return value === null ? [] : [`${name} ${format(value)}`];
    });
    const width = x(round + data.span) - x(round);
    const strip = svg("rect", { x: x(round) - width / 2, y: top, width, height: bottom - top, fill: "transparent" });
    chart.readable(strip, `${stop(round)}: ${values.join("; ")}`);
  }
  chart.y = bottom;
  const ticks = ticksBetween(first, last, chart.width < 500 ? 5 : 10).filter((tick) => tick > 0 && Number.isInteger(tick));
  chart.horizontalAxis(x, ticks.length ? ticks : rounds, top, across, (tick) => tick.toLocaleString("en"));
  const entries = lines.map((line, place) => [line.name, svg("path", { d: "M0 -4H22", ...pen(place) })]);
  if (lines[0].low) entries.push(["its 95% interval", svg("rect", { y: -9, width: 22, height: 10, fill: COLOURS[0], opacity: 0.15 })]);
  chart.legend(entries.length > lines.length ? [entries[0], entries.at(-1), ...entries.slice(1, -1)] : entries);
  chart.show();
}
