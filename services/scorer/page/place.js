// Keeps the reader's place in the URL's fragment, `#/VIEW/ID?QUERY`, and in the browser's history.

import { bookmark, byId, focusLink } from "./dom.js";

/** @typedef {import("./dom.js").Bookmark} Bookmark */
/**
 * What a history entry remembers besides its URL.
 * @typedef {object} Entry
 * @property {string} [under] for a round's card, the fragment of the view under it
 * @property {boolean} [followsView] for a round's card, whether the entry before it is that view
 * @property {number} [scroll]
 * @property {Bookmark} [link] the link that the reader left by
 * @property {{scroll: number, link: Bookmark, unfolded: boolean[]}} [card] the same within a card, and which of its folds were open
 */

/** The fragment of the view, which stays under a round's card. Undefined until the first is shown. @type {string | undefined} */
let shown;
let cardWasOpen = false;
/** Where the reader was in this view before, until the view has loaded enough to go there. @type {Entry | undefined} */
let wanted;
/** And in this card. @type {Entry["card"]} */
let wantedInCard;

/** @returns {Entry} */
const entry = () => history.state ?? {};
/** @param {Entry} facts */
const remember = (facts) => history.replaceState({ ...entry(), ...facts }, "");

/** @param {string} fragment */
function parse(fragment) {
  const [path, search] = fragment.split(/\?(.*)/);
  const [, name = "", id = ""] = path.split("/");
  const query = new URLSearchParams(search);
  try {
    return { path, name, id: decodeURIComponent(id), query };
  } catch {
    return { path, name, id, query };
  }
}

export const currentView = () => parse(shown ?? "#/");

/** Reads the URL after a navigation. It gives the round whose card is open, and whether the view is another. */
export function arrive() {
  const { name, id } = parse(location.hash);
  const isCard = name === "round";
  if (isCard && !entry().under) remember({ under: shown ?? "#/", followsView: shown !== undefined && !cardWasOpen });
  const fragment = (isCard ? entry().under : location.hash) || "#/";
  const viewChanged = fragment !== shown;
  if (viewChanged) wanted = entry();
  wantedInCard = isCard ? entry().card : undefined;
  [shown, cardWasOpen] = [fragment, isCard];
  return { roundId: isCard ? id : undefined, viewChanged };
}

/** Goes to the view under the card. It adds no history entry, so Back does not reopen the card. */
export function leaveCard() {
  if (entry().followsView) history.back();
  else location.replace(shown ?? "#/");
}

/** The fragment of the present view with another query. @param {URLSearchParams} query */
export const withQuery = (query) => `${currentView().path}${String(query) && `?${query}`}`;

/** Puts the view's choices in the URL, without a new history entry. @param {URLSearchParams} query */
export function saveQuery(query) {
  shown = withQuery(query);
  history.replaceState(entry(), "", shown);
}

/** After Back, returns to the scroll position and the link, once `view` has loaded them. @param {HTMLElement} view */
export function restorePlace(view) {
  const { scroll = 0, link } = wanted ?? {};
  if (!wanted || view.querySelector("[data-loading]")) return;
  wanted = undefined;
  if (scroll > 0) scrollTo(0, scroll);
  if (link) focusLink(view, link);
}

/** The same for a card. @param {HTMLElement} body */
export function restoreCard(body) {
  if (!wantedInCard || !body.querySelector("h1")) return;
  const { scroll, link, unfolded } = wantedInCard;
  body.querySelectorAll("details").forEach((fold, i) => (fold.open ||= unfolded[i]));
  if ([...body.querySelectorAll("[data-loading]")].some((status) => status.checkVisibility())) return;
  wantedInCard = undefined;
  body.scrollTop = scroll;
  focusLink(body, link);
}

// The browser would restore the position before the view has its data.
history.scrollRestoration = "manual";
addEventListener("scrollend", () => wanted ?? remember({ scroll: scrollY }));
addEventListener("click", ({ target }) => {
  const link = target instanceof Element && target.closest("a");
  if (!link) return;
  const body = link.closest("#card-body");
  if (!body) return remember({ scroll: scrollY, link: bookmark(byId("view"), link) });
  const unfolded = [...body.querySelectorAll("details")].map(({ open }) => open);
  remember({ scroll: scrollY, card: { scroll: body.scrollTop, link: bookmark(body, link), unfolded } });
});
