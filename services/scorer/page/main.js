// Shows the view that the URL names, and redraws it a few times a second while the tab is visible.

import { updateBanner } from "./banner.js";
import { cardView } from "./card/card.js";
import { showCard } from "./card/dialog.js";
import { followCalls } from "./data/feed.js";
import { byId, fill } from "./dom.js";
import { askForKey } from "./key.js";
import { notice } from "./notice.js";
import { arrive, currentView, restorePlace } from "./place.js";
import { reefView } from "./reef/reef.js";
import { scorecardView } from "./scores/scorecard.js";
import { flowsView } from "./views/flows.js";
import { notebookView } from "./views/notebook.js";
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

function redraw() {
  document.body.classList.toggle("asleep", document.hidden);
  if (!document.hidden) {
    updateBanner();
    notices.forEach((update) => update());
    view?.update?.();
    card?.update?.();
    restorePlace(main);
  }
  const title = `${(card ?? view)?.title()} · RIMBA`;
  if (document.title !== title) document.title = title;
}

addEventListener("hashchange", route);
stillness.addEventListener("change", mount);
document.addEventListener("visibilitychange", redraw);
setInterval(redraw, REDRAW_MS);
route();
void followCalls(askForKey);
