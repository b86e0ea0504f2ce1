// The reef's rounds as a table.

import { KEPT_ROUNDS, isOpen, ledger } from "../data/ledger.js";
import { aside, h, row, setText, table } from "../dom.js";
import { amount, chanceOf, dateTime, linkTo, minutes, short, stateOf } from "../format.js";
import { downloadLink } from "./download.js";

export const EMPTY = "No sightings yet. The first large transfer will appear here by itself.";

const pointer = matchMedia("(hover: hover)");

/** @param {Node} body */
export function roundsTable(body) {
  const element = table("Rounds", ["Sighting", "Moves again", "Outcome", "Sender", "Seen", "Species"], body);
  element.classList.add("rounds");
  return element;
}

/** @param {Api.Round} round */
export function roundRow(round) {
  const { roundId, transfer, species, deadline } = round.call;
  const outcome = h("span", { class: "outcome" });
  const element = row([
    h("a", { href: linkTo("round", roundId) }, amount(transfer)),
    chanceOf(round.call),
    outcome,
    h("a", { class: "id", href: linkTo("wallet", transfer.sender) }, short(transfer.sender)),
    dateTime(transfer.checkpointTime),
    species,
  ]);
  element.dataset.round = roundId;
  /** @param {Api.Round} now */
  function update(now) {
    const state = stateOf(now);
    if (element.dataset.state !== state) element.dataset.state = state;
    setText(outcome, isOpen(now) ? `${minutes(Date.parse(deadline) - ledger.clock.now())} left` : state.toUpperCase());
  }
  update(round);
  return { element, update };
}

/** @returns {import("../main.js").View} */
export function tableView() {
  /** @type {Map<string, ReturnType<typeof roundRow>>} */
  const rows = new Map();
  const [body, empty] = [h("tbody"), h("p", { class: "empty" }, EMPTY)];
  const element = h(
    "section",
    { class: "sheet" },
    h("div", { class: "title" }, h("h1", {}, "Sightings"), downloadLink({})),
    aside(`Up to ${KEPT_ROUNDS} open and recent rounds, newest first. The CSV has every round.`),
    roundsTable(body),
    empty,
  );
  function update() {
    // New rows wait while the pointer is on a link, which they would push from under it.
    const aiming = pointer.matches && body.querySelector("a:hover");
    for (const [id, { element }] of rows) {
      if (aiming || ledger.rounds.has(id) || element.matches(":focus-within")) continue;
      element.remove();
      rows.delete(id);
    }
    for (const [id, round] of ledger.rounds) {
      if (aiming && !rows.has(id)) continue;
      const shown = rows.get(id) ?? roundRow(round);
      if (!rows.has(id)) body.prepend(shown.element);
      rows.set(id, shown);
      shown.update(round);
    }
    empty.hidden = rows.size > 0;
  }
  return { element, update };
}
