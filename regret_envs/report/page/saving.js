// A button on each table and figure, which saves it as CSV or as SVG.

function download(title, extension, type, content) {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80) || "report";
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// An apostrophe keeps a spreadsheet from running a name as a formula.
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const isFormula = /^\s*[=+@-]|^[\t\r]/.test(value) && !/^[+-]?[\d.]+$/.test(value);
  return `"${(isFormula ? `'${value}` : value).replaceAll('"', '""')}"`;
}

// Its numbers, or else its text. A percentage is saved as a share.
function valuesOf(cell) {
  if (cell.dataset.numbers) return JSON.parse(cell.dataset.numbers);
  const text = cell.dataset.text ?? cell.textContent.trim();
  if (cell.matches("th, .word")) return [text];
  if (!/^[+-]?[\d,.]+(e[+-]?\d+)?%?$/.test(text)) return [["", "–"].includes(text) ? null : text];
  return [Number(text.replaceAll(",", "").replace("%", "e-2"))];
}

// A column whose entries have several numbers, such as an interval's ends, becomes a column for each.
function saveTable(figure, title) {
  const table = figure.querySelector("table");
  const [headings, ...rows] = [...table.rows].filter((row) => !row.classList.contains("opened")).map((row) => [...row.cells].map(valuesOf));
  const parts = JSON.parse(table.dataset.parts ?? '["", " low", " high"]');
  const endings = headings.map((_, place) => (rows.some((row) => row[place].length > 1) ? parts : [""]));
  const lines = [
    headings.flatMap(([heading], place) => endings[place].map((ending) => heading + ending)),
    ...rows.map((row) => row.flatMap((values, place) => endings[place].map((_, part) => values[part]))),
  ];
  download(title, "csv", "text/csv", `\ufeff${lines.map((line) => line.map(csvField).join(",")).join("\r\n")}\r\n`);
}

// The file cannot see the page's style sheet, so each part gets the style that it has on white paper.
function saveChart(chart) {
  const copy = chart.cloneNode(true);
  const originals = chart.querySelectorAll("*");
  chart.classList.add("on-paper");
  copy.querySelectorAll("*").forEach((part, place) => {
    const style = getComputedStyle(originals[place]);
    for (const name of ["fill", "stroke", "stroke-width", "stroke-dasharray", "paint-order", "font-family", "font-size", "font-weight"]) {
      part.setAttribute(name, style.getPropertyValue(name));
    }
    part.removeAttribute("fill-opacity"); // it marks the value that was last read
  });
  chart.classList.remove("on-paper");
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: "#fff" }));
  download(chart.getAttribute("aria-label"), "svg", "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

function saveButton(kind, title, save) {
  const button = html("button", { type: "button", class: "save", "aria-label": `Save as ${kind}: ${title}` }, `Save as ${kind}`);
  button.onclick = save;
  return button;
}
