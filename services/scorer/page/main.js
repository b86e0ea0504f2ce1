// Shows the view that the URL names, and redraws it a few times a second while the tab is visible.

import { updateBanner } from "./banner.js";
import { cardView } from "./card/card.js";
import { showCard } from "./card/dialog.js";
import { followCalls } from "./data/feed.js";
import { byId, fill } from "./dom.js";
import { flowsView } from "./flows/flows.js";
import { askForKey } from "./key.js";
import { notice } from "./notice.js";
import { arrive, currentView, restoreCard, restorePlace } from "./place.js";
import { reefView, sharedFilters } from "./reef/reef.js";
import { scorecardView } from "./scores/scorecard.js";
import { notebookView } from "./views/notebook.js";
import { searchView } from "./views/search.js";
import { tableView } from "./views/table.js";
import { walletView } from "./views/wallet.js";

/** @typedef {{element: HTMLElement, title: () => string, update?: () => void, close?: () => void}} View */
/** @typedef {{id: string, query: URLSearchParams}} Asked What the URL asks of a view. */

const REDRAW_MS = 250;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const main = byId("view");
const notices = [notice(byId("notice")), notice(byId("card-notice"))];

/** @type {Map<string, (asked: Asked) => View>} */
const views = new Map([
  ["reef", reefView],
  ["table", tableView],
  ["flows", flowsView],
  ["scorecard", scorecardView],
  ["notebook", notebookView],
  ["wallet", walletView],
  ["search", searchView],
]);

/** @type {View | undefined} */
let view;
/** @type {View | undefined} */
let card;

function mount() {
  const asked = currentView();
  const known = views.has(asked.name) ? asked.name : "reef";
  const name = known === "reef" && stillness.matches ? "table" : known;
  const hadFocus = main.contains(document.activeElement);
  view?.close?.();
  view = views.get(name)?.(asked);
  fill(main, view?.element);
  scrollTo(0, 0);
  if (hadFocus) main.focus({ preventScroll: true });
  document.body.dataset.view = name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.id === `to-${name}` ? "page" : null;
  }
}

function route() {
  const { roundId, viewChanged } = arrive();
  card = roundId === undefined ? undefined : cardView(roundId);
  showCard(card?.element);
  if (viewChanged) mount();
  redraw();
}

/** What the reader hides on the reef stays hidden in the table, and the other way round. */
function carryFilters() {
  if (!["reef", "table"].includes(document.body.dataset.view ?? "")) return;
  const filters = String(sharedFilters(currentView().query));
  for (const [id, path] of Object.entries({ "to-reef": "#/", "to-table": "#/table" })) {
    const href = path + (filters && `?${filters}`);
    if (byId(id).getAttribute("href") !== href) byId(id).setAttribute("href", href);
  }
}

function redraw() {
  document.body.classList.toggle("asleep", document.hidden);
  if (!document.hidden) {
    updateBanner();
    notices.forEach((update) => update());
    view?.update?.();
    card?.update?.();
    carryFilters();
    restorePlace(main);
    restoreCard(byId("card-body"));
  }
  const title = `${(card ?? view)?.title()} · RIMBA`;
  if (document.title !== title) document.title = title;
}

addEventListener("hashchange", route);
addEventListener("change", carryFilters);
stillness.addEventListener("change", mount);
document.addEventListener("visibilitychange", redraw);
setInterval(redraw, REDRAW_MS);
route();
void followCalls(askForKey);
