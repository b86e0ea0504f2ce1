// The reef. Each creature has a berth in a loose grid, so none hides another, and CSS does all the moving.

import { isOpen, ledger } from "../data/ledger.js";
import { h, setText } from "../dom.js";
import { count } from "../format.js";
import { EMPTY } from "../views/table.js";
import { Creature, drawing } from "./creature.js";
import { scenery } from "./scenery.js";

const MOST_COLUMNS = 11;
const MOST_ROWS = 6;
/** As long as the longest departure in reef.css. */
const DEPARTURE_MS = 2_500;

/** @returns {import("../main.js").View} */
export function reefView() {
  /** @type {Map<string, Creature>} */
  const creatures = new Map();
  /** Rounds whose outcome has been shown, or came before the reef was opened. */
  let past = new Set([...ledger.rounds].filter(([, round]) => !isOpen(round)).map(([id]) => id));
  let [columns, rows] = [0, 0];
  const [water, census, empty] = [
    h("div", { class: "water" }),
    h("a", { href: "#/table" }),
    h("p", { class: "empty" }),
  ];
  const coins = (ledger.status?.coins ?? []).map((coin) => h("span", {}, drawing(coin.coinType), coin.symbol));
  const outcomes = Object.entries({ yes: "moved", no: "stayed", void: "unknown" }).map(([state, meaning]) => {
    return h("span", { "data-state": state }, h("b", { class: "outcome" }, state.toUpperCase()), meaning);
  });
  const backdrop = scenery();
  const element = h(
    "section",
    { class: "reef" },
    backdrop.element,
    h(
      "div",
      { class: "question" },
      h("h1", {}, "Will the sender move again?"),
      h("p", {}, "Each creature is a large transfer, and carries its forecast."),
    ),
    water,
    empty,
    h("div", { class: "legend" }, ...coins, h("span", {}, "Size is amount"), ...outcomes, census),
  );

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
    release();
    let unseen = 0;
    for (const [id, round] of [...ledger.rounds].reverse()) {
      if (!creatures.has(id) && !past.has(id) && creatures.size < columns * rows) admit(round);
      creatures.get(id)?.show(round);
      if (!isOpen(round) && columns > 0) past.add(id);
      else if (!creatures.has(id)) unseen += 1;
    }
    past = new Set([...past].filter((id) => ledger.rounds.has(id)));
    const open = [...creatures.values()].filter(({ resolvedAt }) => resolvedAt === Infinity).length;
    setText(census, `${count(open)} open${unseen ? `, and ${count(unseen)} more in the table` : ""}`);
    setText(empty, creatures.size > 0 ? "" : ledger.rounds.size > 0 ? "The reef is quiet: no round is open." : EMPTY);
  }

  const resizes = new ResizeObserver(() => {
    const width = water.clientWidth < 700 ? 80 : 124;
    const across = Math.max(1, Math.min(MOST_COLUMNS, Math.floor(water.clientWidth / width)));
    const down = Math.max(1, Math.min(MOST_ROWS, Math.floor(water.clientHeight / (width * 0.78))));
    backdrop.paint();
    if (across === columns && down === rows) return;
    [columns, rows] = [across, down];
    creatures.clear();
    water.replaceChildren();
    update();
  });
  resizes.observe(water);
  return { element, update, close: () => resizes.disconnect() };
}
