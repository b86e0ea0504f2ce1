// What the reef's shapes, marks and colours mean.

import { ledger } from "../data/ledger.js";
import { h, refill } from "../dom.js";
import { OUTCOMES } from "../format.js";
import { ROUTINE_MARK, drawing } from "./creature.js";

const MEANINGS = { yes: "in time", no: "to the deadline", void: "data was lost" };

/** @param {Node} census the link that counts the open rounds */
export function legend(census) {
  const coins = h("span");
  const element = h(
    "div",
    { class: "legend" },
    coins,
    h("span", {}, "Size is amount"),
    h("span", {}, h("b", {}, "?"), "little evidence"),
    h("span", {}, h("b", {}, ROUTINE_MARK), "routine: 10+ large transfers in a day"),
    ...Object.entries(MEANINGS).map(([state, meaning]) =>
      h("span", { "data-state": state }, h("b", { class: "outcome" }, OUTCOMES[state]), meaning),
    ),
    census,
  );
  /** @type {Api.Coin[] | undefined} */
  let shown;
  function update() {
    if (shown === ledger.status?.coins) return;
    shown = ledger.status?.coins;
    refill(coins, ...(shown ?? []).flatMap((coin) => [drawing(coin.coinType), h("span", {}, coin.symbol)]));
  }
  return { element, update };
}
