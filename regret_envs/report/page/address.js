// The page's whole state is in its address, so Back, a reload and a shared link all show the same thing.

const currentAddress = () => new URLSearchParams(location.hash.slice(1));

function showChosen(address) {
  showMatch(address);
  showPair(address);
}

// A null removes its key, and a list gives its key several values.
function go(changes) {
  const address = currentAddress();
  for (const [name, value] of Object.entries(changes)) {
    address.delete(name);
    for (const each of [value ?? []].flat()) address.append(name, each);
  }
  if (`#${address}` !== location.hash) history.pushState(null, "", `#${address}`);
  showChosen(address);
}

function reveal(id) {
  const target = byId(id);
  if (!target) return;
  for (let folded = target.closest("details"); folded; folded = folded.parentElement.closest("details")) folded.open = true;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: id.startsWith("round-") ? "center" : "start" });
}

function drawAll() {
  drawSkills();
  drawRoundsLeft();
  drawStandings();
  drawShares();
  showChosen(currentAddress());
}

// A link changes only the keys that it names. One that names a match leaves the last match's episode behind.
document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const changes = Object.fromEntries(new URLSearchParams(href.slice(1)));
  go("agent" in changes ? { episode: null, round: null, pair: null, ...changes } : changes);
  reveal(changes.at);
});
document.addEventListener("submit", (event) => event.preventDefault());
// A chart in a closed section has no width to fit.
document.addEventListener("toggle", ({ target }) => target.open && target.querySelector("[data-chart]") && showMatch(currentAddress()), true);
addEventListener("popstate", () => showChosen(currentAddress()));
addEventListener("pageshow", () => showChosen(currentAddress()));
let drawnWidth = innerWidth;
addEventListener("resize", () => innerWidth !== drawnWidth && ((drawnWidth = innerWidth), drawAll()));

offerToSaveTables(document);
drawAll();
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") reveal(currentAddress().get("at"));
