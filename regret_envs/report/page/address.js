// The page's whole state is in its address, so Back, a reload and a shared link all show the same thing.
// `at` is the id of the place that the reader last acted on.

const currentAddress = () => new URLSearchParams(location.hash.slice(1));

function showChosen(address) {
  showMatch(address);
  showPair(address);
  prepareTables();
}

const rememberScroll = () => history.replaceState({ scrollY }, "");

// A null removes its key, and a list gives its key several values.
// The element whose id is `steady` stays where it is on the screen, though what is above it changes.
function go(changes, steady) {
  const address = currentAddress();
  for (const [name, value] of Object.entries(changes)) {
    address.delete(name);
    for (const each of [value ?? []].flat()) address.append(name, each);
  }
  rememberScroll();
  if (`#${address}` !== location.hash) history.pushState(null, "", `#${address}`);
  const top = byId(steady)?.getBoundingClientRect().top;
  const sideways = byId(steady)?.closest(".scroll")?.scrollLeft;
  showChosen(address);
  if (byId(steady)) {
    byId(steady).closest(".scroll")?.scrollTo(sideways, 0);
    scrollBy(0, byId(steady).getBoundingClientRect().top - top);
    byId(steady).focus({ preventScroll: true });
  }
  rememberScroll();
}

function reveal(id) {
  const target = byId(id);
  if (!target) return;
  for (let folded = target.closest("details"); folded; folded = folded.parentElement.closest("details")) folded.open = true;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

// An address that was typed may have no `at`. One that names what is not here leads to the notice that says so.
function revealPlace(address) {
  const named = { round: `round-${address.get("round")}`, episode: "episode", game: "match", opponent: "match", agent: byId("match") ? "match" : "pairs" };
  const places = ["missing", address.get("at"), ...Object.keys(named).filter((key) => address.has(key)).map((key) => named[key])];
  reveal(places.find(byId));
}

function missingNotice(what, instead, changes) {
  return html("p", { class: "alert", id: "missing", role: "alert" }, `This page does not hold ${what}. `,
    html("a", { href: `#${new URLSearchParams(changes)}` }, instead), ".");
}

// Where a browser withholds the clipboard, the link is shown, ready to copy.
function copyButton(what, changes) {
  const done = html("span", { class: "quiet", role: "status" });
  const button = html("button", { type: "button", class: "save" }, `Copy a link to this ${what}`);
  button.onclick = async () => {
    const link = `${location.href.split("#")[0]}#${new URLSearchParams(changes)}`;
    const shown = html("input", { readonly: "", value: link, "aria-label": "The link" });
    const isCopied = await navigator.clipboard?.writeText(link).then(() => true, () => false);
    done.replaceChildren(isCopied ? " Copied: " : " Copy this: ", shown);
    if (!isCopied) shown.select();
  };
  return html("span", { class: "copy" }, button, done);
}

function drawAll() {
  drawSkills();
  drawRoundsLeft();
  drawStandings();
  drawShares();
  showChosen(currentAddress());
}

// A link changes only the keys that it names. One that names a matchup leaves the last one's episode behind.
document.addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const changes = Object.fromEntries(new URLSearchParams(href.slice(1)));
  go("agent" in changes ? { episode: null, round: null, pair: null, ...changes } : changes);
  reveal(changes.at);
  rememberScroll();
});
document.addEventListener("submit", (event) => event.preventDefault());
// A chart or a table in a closed section has no width to fit.
document.addEventListener("toggle", ({ target }) => {
  if (target.open && target.querySelector("[data-chart]")) showChartsOfMatch(currentAddress());
  if (target.open && target.querySelector(".scroll")) prepareTables();
}, true);

// The browser would restore the scroll before the view is drawn, when the page has another height.
history.scrollRestoration = "manual";
addEventListener("scrollend", rememberScroll);
addEventListener("popstate", ({ state }) => {
  showChosen(currentAddress());
  if (state) scrollTo(0, state.scrollY);
  else revealPlace(currentAddress());
});
// A browser that comes back to the page fills the menus with what they last held.
addEventListener("pageshow", ({ persisted }) => persisted && showChosen(currentAddress()));
let drawnWidth = innerWidth;
addEventListener("resize", () => innerWidth !== drawnWidth && ((drawnWidth = innerWidth), drawAll()));

drawAll();
if (location.hash) revealPlace(currentAddress());
else scrollTo(0, history.state?.scrollY ?? 0);
