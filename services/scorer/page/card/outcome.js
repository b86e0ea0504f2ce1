// What became of a round: in full on the card, and in a word in the bar above it, which never scrolls away.

import { isOpen, ledger } from "../data/ledger.js";
import { byId, fill, h, setText } from "../dom.js";
import { OUTCOMES, count, dateTime, minutes, stateOf } from "../format.js";
import { countdown } from "../rounds/countdown.js";
import { moveFacts, transaction } from "./transfer.js";

/** @param {Api.Round} round */
function resolution(round) {
  const { checkpoint = "0", checkpointTime = "", transactionDigest = "", transfer } = round.resolution ?? {};
  const after = minutes(Date.parse(checkpointTime) - Date.parse(round.call.transfer.checkpointTime));
  /** @type {Record<string, string>} */
  const words = {
    yes: `The sender moved again after ${after}, in checkpoint ${count(checkpoint)}.`,
    no: `The sender had not moved by the deadline, as of checkpoint ${count(checkpoint)}.`,
    void: `Checkpoints were lost from ${count(checkpoint)}, so this round is not scored.`,
  };
  const state = stateOf(round);
  return [
    h("p", {}, h("strong", {}, state.toUpperCase()), " ", words[state]),
    transfer ? moveFacts(transfer) : transactionDigest && h("p", {}, transaction(transactionDigest)),
  ];
}

export function outcomePanel() {
  const [element, brief] = [h("div", { class: "verdict" }), byId("card-outcome")];
  const [left, elapsed] = [h("span", { "aria-live": "off" }), h("progress", { "aria-label": "Time passed" })];

  function clear() {
    delete element.dataset.state;
    fill(brief);
  }

  /** @param {Api.Round} round */
  function show(round) {
    const { call } = round;
    const state = stateOf(round);
    if (isOpen(round)) {
      setText(left, countdown(call));
      elapsed.hidden = ledger.link !== "connected";
      elapsed.value = 1 - (Date.parse(call.deadline) - ledger.clock.now()) / (call.question.horizonMinutes * 60_000);
    }
    if (element.dataset.state === state) return;
    element.dataset.state = brief.dataset.state = state;
    fill(brief, "Outcome: ", h("b", { class: "outcome" }, isOpen(round) ? left : OUTCOMES[state]));
    if (!isOpen(round)) fill(element, ...resolution(round));
    else fill(element, h("p", {}, `The deadline is ${dateTime(call.deadline)}, on the chain's clock.`), elapsed);
  }
  clear();
  return { element, show, clear };
}
