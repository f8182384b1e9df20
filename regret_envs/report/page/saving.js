// A button on each table and figure, which saves it as CSV or as SVG.

function download(title, extension, type, content) {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80) || "report";
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// An apostrophe keeps a spreadsheet from running a name as a formula. A plain number needs none.
function csvField(text) {
  const isFormula = /^\s*[=+@-]|^[\t\r]/.test(text) && !/^[+-]?[\d,.]+$/.test(text);
  return `"${(isFormula ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function saveTable(figure, title) {
  const rows = [...figure.querySelector("table").rows].filter((row) => !row.classList.contains("opened"));
  const lines = rows.map((row) => [...row.cells].map((cell) => csvField(cell.dataset.text ?? cell.textContent.trim())).join(","));
  download(title, "csv", "text/csv", `\ufeff${lines.join("\r\n")}\r\n`);
}

// The file cannot see the page's style sheet, so each part gets the style that it has now.
function saveChart(chart) {
  const copy = chart.cloneNode(true);
  const originals = chart.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((part, place) => {
    const style = getComputedStyle(originals[place]);
    for (const name of ["fill", "stroke", "stroke-width", "stroke-dasharray", "paint-order", "font-family", "font-size", "font-weight"]) {
      part.setAttribute(name, style.getPropertyValue(name));
    }
  });
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: getComputedStyle(document.body).backgroundColor }));
  download(chart.getAttribute("aria-label"), "svg", "image/svg+xml", new XMLSerializer().serializeToString(copy));
}

function saveButton(kind, title, save) {
  const button = html("button", { type: "button", class: "save", "aria-label": `Save as ${kind}: ${title}` }, `Save as ${kind}`);
  button.onclick = save;
  return button;
}

function offerToSaveTables(within) {
  for (const figure of within.querySelectorAll("[data-table]")) {
    const caption = figure.querySelector("figcaption");
    caption.querySelector("button")?.remove();
    const title = caption.textContent;
    caption.append(saveButton("CSV", title, () => saveTable(figure, title)));
  }
}
