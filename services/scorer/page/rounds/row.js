// One round as a table's row.

import { isOpen } from "../data/ledger.js";
import { h, row, setText } from "../dom.js";
import { OUTCOMES, amount, chanceOf, count, dateTime, dollars, linkTo, stateOf } from "../format.js";
import { partyLink, payeesOf, payerOf } from "../views/party.js";
import { countdown } from "./countdown.js";

export const HEADS = ["Transfer", "Chance to move", "Outcome", "From", "To", "Seen", "Species"];

/** @param {string} word */
const mark = (word) => h("small", { class: "mark" }, word);

/** @param {Api.Call} call */
export function roundRow(call) {
  const { roundId, transfer } = call;
  const [outcome, [payee, ...others]] = [h("span", { class: "outcome" }), payeesOf(transfer)];
  const link = h("a", { href: linkTo("round", roundId) }, amount(transfer));
  const element = row(HEADS, [
    h("span", {}, link, h("small", { class: "below" }, dollars(transfer.usdValue))),
    h("span", {}, chanceOf(call), call.late && mark("late"), call.origin === "ORIGIN_TRACKED" && mark("tracked")),
    outcome,
    h("span", {}, partyLink(payerOf(transfer)), call.routine && mark("routine")),
    payee ? h("span", {}, partyLink(payee), others.length > 0 && h("small", {}, ` +${count(others.length)}`)) : "–",
    dateTime(transfer.checkpointTime),
    call.species,
  ]);
  element.dataset.round = roundId;
  /** @param {Api.Round} round */
  function update(round) {
    const state = stateOf(round);
    if (element.dataset.state !== state) element.dataset.state = state;
    setText(outcome, isOpen(round) ? countdown(call) : OUTCOMES[state]);
  }
  return { element, update };
}
