// One box that finds an owner, an address or a round.

import { SEARCHED_ROUNDS } from "../data/addresses.js";
import { search } from "../data/search.js";
import { aside, h, refill } from "../dom.js";
import { count, linkTo } from "../format.js";
import { refresher } from "./refresh.js";

const MOST_SHOWN = 100;
const NOTHING = "Nothing was found. A transaction is known only if it is a large transfer.";
const ABOUT =
  "Give part of a name, an address, a transaction's digest or an explorer's link. " +
  `Part of an address is looked for only in the newest ${count(SEARCHED_ROUNDS)} rounds.`;

/** @param {string} text */
export function searchBox(text) {
  const input = h("input", { "aria-label": "Name, address or digest", required: "", maxlength: "300" });
  Object.assign(input, { value: text, placeholder: input.ariaLabel, spellcheck: false, autocapitalize: "off" });
  const form = h("form", { class: "actions", role: "search" }, input, h("button", {}, "Search"));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("search", input.value.trim());
  };
  return form;
}

/** @param {import("../data/search.js").Finding} finding */
function findingItem({ view, id, isPadded }) {
  const link = h("a", { class: id.startsWith("0x") ? "id" : "name", href: linkTo(view, id) }, h("bdi", {}, id));
  return h("li", {}, link, isPadded && h("small", { class: "below" }, "If you meant the address with leading zeros"));
}

/** @param {number} matches */
function describe(matches) {
  if (matches < 2) return matches === 0 ? NOTHING : "One match.";
  return `${count(matches)} matches.${matches > MOST_SHOWN ? ` These are the first ${MOST_SHOWN}.` : ""}`;
}

/** A card opens over the search. A wallet takes its place, so that Back does not come straight here again. @param {import("../data/search.js").Finding} finding */
function open({ view, id }) {
  if (view === "round") location.assign(linkTo(view, id));
  else location.replace(linkTo(view, id));
}

/** @param {string} text */
function results(text) {
  const content = h("div", { class: "stack" });
  const { status, update } = refresher({
    what: "the matches",
    content,
    load: () => search(text),
    show({ findings, count: matches }) {
      // The reader may have left while the search ran, or have a card open over it.
      const isAwaited = !content.firstChild && content.isConnected && !location.hash.startsWith("#/round/");
      const items = findings.slice(0, MOST_SHOWN).map(findingItem);
      refill(content, h("p", { role: "status" }, describe(matches)), h("ul", { class: "findings stack" }, ...items));
      if (matches === 1 && isAwaited) open(findings[0]);
    },
  });
  return { element: h("div", {}, status, content), update };
}

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function searchView({ id }) {
  const found = id ? results(id) : undefined;
  const element = h("section", { class: "sheet" }, h("h1", {}, "Search"), aside(ABOUT), searchBox(id), found?.element);
  return { element, title: () => "Search", update: found?.update };
}
