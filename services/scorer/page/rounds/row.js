// One round as a table's row.

import { isOpen } from "../data/ledger.js";
import { h, row, setText } from "../dom.js";
import { OUTCOMES, amount, chanceOf, count, dateTime, linkTo, stateOf, worth } from "../format.js";
import { partyLink, partyWithRole, payeesOf, payerOf } from "../views/party.js";
import { countdown } from "./countdown.js";
import { movementOf } from "./movement.js";
import { shareOf, wantedPayees } from "./share.js";

export const HEADS = ["Transfer", "Chance to move", "Outcome", "From", "To", "Movement", "Seen", "Species"];

/** @param {string} word */
const mark = (word) => h("small", { class: "mark" }, word);

/** @param {Api.Call} call @param {import("./share.js").Request} request says which payees, and so which share, to show */
export function roundRow(call, request) {
  const { roundId, transfer } = call;
  const [outcome, [payee]] = [h("span", { class: "outcome" }), wantedPayees(request, transfer)];
  const [share, others] = [shareOf(request, transfer), payeesOf(transfer).length + transfer.payeesLeftOut - 1];
  const link = h("a", { href: linkTo("round", roundId) }, amount(share));
  const whole = share.isPart && h("small", { class: "below" }, `of ${amount(transfer)}`);
  const holder = transfer.source && h("small", { class: "below" }, "money from ", partyLink(transfer.source));
  const pace = h("span", {}, call.flood ? mark("flood") : call.routine && mark("routine"));
  const element = row(HEADS, [
    h("span", {}, link, h("small", { class: "below" }, worth({ ...transfer, ...share })), whole),
    h("span", {}, chanceOf(call), " ", call.late && mark("late"), call.origin === "ORIGIN_TRACKED" && mark("tracked")),
    outcome,
    h("span", {}, partyWithRole(payerOf(transfer)), " ", pace),
    payee ? h("span", {}, partyWithRole(payee), others > 0 && h("small", {}, ` +${count(others)}`)) : "–",
    h("span", {}, movementOf(payee ?? transfer)?.name ?? "–", holder),
    dateTime(transfer.checkpointTime),
    call.species,
  ]);
  element.dataset.round = roundId;
  /** @param {Api.Round} round */
  function update(round) {
    const state = stateOf(round);
    if (element.dataset.state !== state) element.dataset.state = state;
    if (round.ledToFlood && pace.textContent !== "flood") pace.replaceChildren(mark("flood"));
    setText(outcome, isOpen(round) ? countdown(call) : OUTCOMES[state]);
  }
  return { element, share, update };
}
