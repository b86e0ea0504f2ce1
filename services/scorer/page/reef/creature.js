// A sighting as a creature: its kind is its coin, and its size its amount.

import { isOpen, ledger } from "../data/ledger.js";
import { fill, h } from "../dom.js";
import { OUTCOMES, amount, chanceOf, linkTo, stateOf, worth } from "../format.js";
import { movementOf } from "../rounds/movement.js";

const SVG = "http://www.w3.org/2000/svg";
/** In the order of the watched coins. index.html draws each as a body and a limb. */
const KINDS = ["fish", "turtle", "jelly", "ray"];
/** An amount of this many thresholds has the largest size. */
const LARGEST = 200;
export const ROUTINE_MARK = "↻";

/** @param {string} coinType */
export function drawing(coinType) {
  const coins = ledger.status?.coins ?? [];
  const watched = coins.findIndex((coin) => coin.coinType === coinType);
  const number = watched < 0 ? coins.length : watched;
  const kind = KINDS[number % KINDS.length];
  const parts = ["limb", "body"].map((part) => {
    const [svg, use] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "use")];
    svg.setAttribute("viewBox", "0 0 120 80");
    use.setAttribute("href", `#${kind}-${part}`);
    svg.append(use);
    return h("span", { class: part }, svg);
  });
  const element = h("span", { class: `drawing ${kind}`, "aria-hidden": "true" }, ...parts);
  if (number >= KINDS.length) element.style.filter = `hue-rotate(${Math.floor(number / KINDS.length) * 100}deg)`;
  return element;
}

/** From 0 at the coin's threshold to 1, by the logarithm. @param {Api.Transfer} transfer */
function size({ coinType, amountRaw }) {
  const threshold = ledger.status?.coins.find((coin) => coin.coinType === coinType)?.thresholdRaw ?? amountRaw;
  return Math.min(1, Math.max(0, Math.log(Number(amountRaw) / Number(threshold)) / Math.log(LARGEST)));
}

export class Creature {
  /** The page's time at which it showed its outcome. */
  resolvedAt = Infinity;
  /** And at which it began to leave. */
  leftAt = Infinity;
  #tag = h("span", { class: "tag" });

  /** @param {Api.Round} round @param {number} berth its place in the reef's grid */
  constructor(round, berth) {
    const { roundId, transfer } = round.call;
    this.berth = berth;
    this.round = round;
    this.routine = round.call.routine;
    const swimmer = h("span", { class: "swimmer" }, drawing(transfer.coinType), this.#tag);
    this.element = h("a", { class: "creature", href: linkTo("round", roundId), "data-round": roundId }, swimmer);
    this.element.classList.toggle("routine", this.routine);
    this.element.style.setProperty("--size", size(transfer).toFixed(2));
    this.element.style.setProperty("--pace", (0.8 + Math.random() * 0.6).toFixed(2));
    this.element.style.setProperty("--heading", Math.random() < 0.7 ? "1" : "-1");
  }

  /** @param {Api.Round} round */
  show(round) {
    const state = stateOf(round);
    if (this.element.dataset.state === state) return;
    const { transfer } = round.call;
    const [chance, mark] = [chanceOf(round.call), this.routine ? `${ROUTINE_MARK} ` : ""];
    const about = [amount(transfer), worth(transfer), transfer.payer?.name && `from ${transfer.payer.name}`];
    const caption = [movementOf(transfer)?.name.concat(":"), ...about].filter(Boolean).join(" ");
    this.element.dataset.state = state;
    this.element.dataset.amount = caption;
    this.element.ariaLabel = `${caption}, ${this.routine ? "routine sender, " : ""}${chance} to move again, ${OUTCOMES[state] ?? "open"}`;
    if (isOpen(round)) fill(this.#tag, mark + chance);
    else fill(this.#tag, mark + OUTCOMES[state], h("small", {}, `was ${chance} to move`));
    if (!isOpen(round)) this.resolvedAt = performance.now();
  }
}
