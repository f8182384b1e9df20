// What all tables share: a box in which they scroll sideways, and a button that saves them.

const scrolling = (title, table) => html("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": title }, table);

function smallTable(title, headings, rows, kind = "") {
  const head = headings.map((words, place) => html("th", { scope: "col", class: place ? "" : "word" }, words));
  const body = rows.map(([name, ...cells]) => html("tr", {}, html("th", { scope: "row" }, html("span", {}, name)), cells.map((cell) => html("td", {}, cell))));
  return scrolling(title, html("table", { class: kind }, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body)));
}

function prepareTables() {
  for (const caption of document.querySelectorAll("[data-table] > figcaption:not(:has(button))")) {
    const title = caption.textContent;
    caption.append(saveButton("CSV", title, () => saveTable(caption.parentElement, title)));
  }
  // A phone shows no scroll bar, so nothing else would tell that columns lie beyond its edge.
  const boxes = [...document.querySelectorAll(".scroll")].filter((box) => !box.closest("details:not([open])"));
  const areWide = boxes.map((box) => box.scrollWidth > box.clientWidth + 1);
  boxes.forEach((box, place) => {
    if (box.previousElementSibling?.matches(".wide")) box.previousElementSibling.hidden = !areWide[place];
    else if (areWide[place]) box.before(html("p", { class: "wide quiet" }, "Scroll this table sideways for more columns →"));
  });
}
