// Picks the view from the URL's fragment, and redraws it a few times a second while the tab is visible.

import { updateBanner } from "./banner.js";
import { followCalls } from "./data/feed.js";
import { ledger } from "./data/ledger.js";
import { byId, fill, h } from "./dom.js";
import { askForKey } from "./key.js";
import { reefView } from "./reef/reef.js";
import { cardView } from "./views/card.js";
import { notebookView } from "./views/notebook.js";
import { scorecardView } from "./views/scorecard.js";
import { tableView } from "./views/table.js";
import { walletView } from "./views/wallet.js";

/** @typedef {{element: HTMLElement, update?: () => void, close?: () => void}} View */

const REDRAW_MS = 250;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const dialog = /** @type {HTMLDialogElement} */ (byId("card"));

/** @type {Map<string, (id: string) => View>} */
const views = new Map([
  ["reef", reefView],
  ["table", tableView],
  ["scorecard", scorecardView],
  ["notebook", notebookView],
  ["wallet", walletView],
]);

/** @type {View | undefined} */
let view;
/** @type {View | undefined} */
let card;
/** The fragment of the view, which stays under a round's card. */
let place = "";
let loads = 0;

/** @param {string} fragment */
function parse(fragment) {
  const [, name = "", id = ""] = fragment.split("/");
  try {
    return { name, id: decodeURIComponent(id) };
  } catch {
    return { name, id };
  }
}

function mount() {
  const asked = parse(place);
  const known = views.has(asked.name) ? asked.name : "reef";
  const name = known === "reef" && stillness.matches ? "table" : known;
  view?.close?.();
  view = loads ? views.get(name)?.(asked.id) : undefined;
  fill(byId("view"), view?.element ?? h("p", { class: "empty" }, "Waiting for the server."));
  document.body.dataset.view = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.id === `to-${name}` ? "page" : null;
  }
}

function route() {
  const { name, id } = parse(location.hash);
  card = name === "round" && loads ? cardView(id) : undefined;
  fill(byId("card-body"), card?.element);
  if (card) dialog.showModal();
  else dialog.close();
  if (name !== "round" && location.hash !== place) {
    place = location.hash;
    mount();
    scrollTo(0, 0);
  }
  redraw();
}

function redraw() {
  document.body.classList.toggle("asleep", document.hidden);
  if (document.hidden) return;
  if (loads !== ledger.loads) {
    loads = ledger.loads;
    mount();
    route();
  }
  updateBanner();
  view?.update?.();
  card?.update?.();
}

dialog.addEventListener("close", () => {
  if (card && !dialog.open) location.hash = place ||= "#/";
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
addEventListener("hashchange", route);
stillness.addEventListener("change", mount);
document.addEventListener("visibilitychange", redraw);
setInterval(redraw, REDRAW_MS);
mount();
route();
void followCalls(askForKey);
