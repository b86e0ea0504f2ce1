// The reef. Each creature has a berth in a loose grid, so none hides another, and CSS does all the moving.

import { isOpen, ledger } from "../data/ledger.js";
import { h, setText } from "../dom.js";
import { count } from "../format.js";
import { NO_SIGHTINGS, introduction } from "../introduction.js";
import { NO_SWEEPS, requestOf, tableLink } from "../rounds/filters.js";
import { passes } from "../rounds/share.js";
import { controls } from "../views/controls.js";
import { Creature } from "./creature.js";
import { legend } from "./legend.js";
import { scenery } from "./scenery.js";

const MOST_COLUMNS = 11;
const MOST_ROWS = 6;
/** As long as the longest departure in reef.css. */
const DEPARTURE_MS = 2_500;

/** The ticks that are also filters of the table, and so go with the reader between the two. */
const SHARED_TICKS = [
  { key: "senders", label: "Hide routine senders", checked: "not_routine" },
  { key: "movement", label: "Hide sweeps and internal moves", checked: NO_SWEEPS },
];
const FLOODS = { key: "floods", label: "Hide floods", checked: "hide" };

/** @param {URLSearchParams} query */
export const sharedFilters = (query) =>
  new URLSearchParams(
    SHARED_TICKS.filter(({ key, checked }) => query.get(key) === checked).map(({ key, checked }) => [key, checked]),
  );

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function reefView({ query }) {
  /** @type {Map<string, Creature>} */
  const creatures = new Map();
  /** @type {Set<string>} Rounds whose outcome has been shown, or came before the reef was opened. */
  let past = new Set();
  let [columns, rows, loads] = [0, 0, 0];
  const [water, census, empty] = [h("div", { class: "water" }), h("a"), h("p", { class: "empty" })];
  const [backdrop, intro, key] = [scenery(), introduction("creature"), legend(census)];
  const hide = controls(query, [...SHARED_TICKS, FLOODS], () => {
    request = requestOf(sharedFilters(query));
    update();
  });
  let request = requestOf(sharedFilters(query));
  const isHidden = (/** @type {Api.Round} */ round) =>
    ((round.call.flood || round.ledToFlood) && query.has(FLOODS.key)) || !passes(request, round);
  const top = h("div", { class: "question" }, intro.element, hide.element);
  const element = h("section", { class: "reef" }, backdrop.element, top, water, empty, key.element);

  function clear() {
    creatures.clear();
    water.replaceChildren();
  }

  /** The free berth nearest the depth of this probability, if there is one. @param {number} probability */
  function freeBerth(probability) {
    const taken = new Set([...creatures.values()].map(({ berth }) => berth));
    const free = Array.from({ length: columns * rows }, (_, berth) => berth).filter((berth) => !taken.has(berth));
    const costs = free.map(
      (berth) => Math.abs(Math.floor(berth / columns) + 0.5 - (1 - probability) * rows) + Math.random(),
    );
    return free.at(costs.indexOf(Math.min(...costs)));
  }

  /** @param {Api.Round} round */
  function admit(round) {
    const berth = freeBerth(round.call.probability);
    if (berth === undefined) return;
    const creature = new Creature(round, berth);
    const [column, row] = [berth % columns, Math.floor(berth / columns)];
    creature.element.style.left = `${((column + 0.25 + (row % 2) * 0.3 + Math.random() * 0.2) / columns) * 100}%`;
    creature.element.style.top = `${((row + 0.35 + Math.random() * 0.3) / rows) * 100}%`;
    creatures.set(round.call.roundId, creature);
    water.append(creature.element);
  }

  function release() {
    const crowded = creatures.size > 0.8 * columns * rows;
    const stay = crowded ? 2_000 : Math.max(4_000, 60_000 / ledger.clock.speed);
    for (const [id, creature] of creatures) {
      const { element } = creature;
      const now = performance.now();
      if (isHidden(creature.round)) {
        element.remove();
        creatures.delete(id);
        continue;
      }
      if (!ledger.rounds.has(id)) creature.resolvedAt = Math.min(creature.resolvedAt, now);
      if (now < creature.resolvedAt + stay) continue;
      // One that its reader has chosen stays, and is there to take the focus back from its card.
      if (element.matches(":hover, :focus-visible") || element.hash === location.hash) continue;
      element.classList.add("leaving");
      creature.leftAt = Math.min(creature.leftAt, now);
      if (now < creature.leftAt + DEPARTURE_MS) continue;
      element.remove();
      creatures.delete(id);
    }
  }

  function update() {
    if (loads !== ledger.loads) {
      loads = ledger.loads;
      past = new Set([...ledger.rounds].filter(([, round]) => !isOpen(round)).map(([id]) => id));
      clear();
    }
    release();
    let unseen = 0;
    for (const [id, round] of [...ledger.rounds].reverse()) {
      const wanted = !isHidden(round);
      if (wanted && !creatures.has(id) && !past.has(id) && creatures.size < columns * rows) admit(round);
      creatures.get(id)?.show(round);
      if (!isOpen(round) && columns > 0) past.add(id);
      else if (wanted && !creatures.has(id)) unseen += 1;
    }
    past = new Set([...past].filter((id) => ledger.rounds.has(id)));
    const open = [...creatures.values()].filter(({ resolvedAt }) => resolvedAt === Infinity).length;
    const more = ledger.openLeftOut ? "more" : unseen > 0 && `${count(unseen)} more`;
    setText(census, loads ? `${count(open)} open${more ? `, and ${more} in the table` : ""}` : "The table");
    census.href = tableLink({ state: "pending", ...Object.fromEntries(sharedFilters(query)) });
    setText(empty, creatures.size > 0 ? "" : whyEmpty());
    intro.update();
    key.update();
  }

  function whyEmpty() {
    if (ledger.link === "locked") return "The reef needs a key.";
    if (ledger.link === "reconnecting") return "The reef will fill when the server is back.";
    if (!loads) return "Loading the reef…";
    if (ledger.rounds.size === 0) return NO_SIGHTINGS;
    return `The reef is quiet: no round is open${query.size > 0 ? ", apart from any that are hidden" : ""}.`;
  }

  const resizes = new ResizeObserver(() => {
    const width = water.clientWidth < 700 ? 80 : 124;
    const across = Math.max(1, Math.min(MOST_COLUMNS, Math.floor(water.clientWidth / width)));
    const down = Math.max(1, Math.min(MOST_ROWS, Math.floor(water.clientHeight / (width * 0.78))));
    backdrop.paint();
    if (across === columns && down === rows) return;
    [columns, rows] = [across, down];
    clear();
    update();
  });
  resizes.observe(water);
  return { element, title: () => "Reef", update, close: () => resizes.disconnect() };
}
