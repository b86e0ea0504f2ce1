// What the ledger knows of one address.

import { aside, facts, h, row, table } from "../dom.js";
import { count, counted, dateTime, span } from "../format.js";
import { partyInFull } from "./party.js";
import { totalCell } from "./total.js";

const COIN_HEADS = ["Coin", "Sent", "Received"];
const PARTY_HEADS = ["Counterparty", "Transfers to it", "Transfers from it"];
const UNSEEN =
  "RIMBA has seen no large transfer from or to this address. Small transfers are not sightings. " +
  "Nor is a transfer that a bot described and asked to have tracked, though its round is listed below.";

/** @param {Api.Wallet} wallet */
function habit({ movedAgain, medianTimeToMove }) {
  if (!movedAgain?.total) return "None of its rounds is graded yet";
  const wait = medianTimeToMove ? `, typically after ${span(parseFloat(medianTimeToMove) * 1_000)}` : "";
  return `In ${count(movedAgain.yes)} of ${counted(movedAgain.total, "graded round")}${wait}`;
}

/** @param {string} name @param {string[]} heads @param {import("../dom.js").Child[][]} cells */
const panel = (name, heads, cells) =>
  cells.length > 0 &&
  h("div", { class: "panel" }, table(name, heads, h("tbody", {}, ...cells.map((one) => row(heads, one)))));

/** The profile's panels. @param {Api.Wallet} wallet */
export function profile(wallet) {
  const { name, kind, address, sightingsSent, sightingsReceived } = wallet;
  const summary = facts([
    ["Large transfers", `${count(sightingsSent)} sent, ${count(sightingsReceived)} received`],
    ["Moved again", sightingsSent > 0 && habit(wallet)],
    ["Open rounds", sightingsSent > 0 && count(wallet.openRoundCount)],
    ["Routine", wallet.routine && "It sent 10 or more large transfers in the last 24 hours"],
    ["First seen", dateTime(wallet.firstSightingTime)],
    ["Last seen", dateTime(wallet.lastSightingTime)],
  ]);
  const coins = wallet.coins.map(({ symbol, sent, received }) => [
    symbol,
    totalCell(sent, symbol),
    totalCell(received, symbol),
  ]);
  const parties = wallet.counterparties.map((party) => [
    partyInFull(party),
    count(party.sightingsSentTo),
    count(party.sightingsReceivedFrom),
  ]);
  return [
    h(
      "div",
      { class: "panel stack summary" },
      name && h("h2", {}, h("bdi", {}, name), " ", h("small", {}, kind)),
      h("p", { class: "id" }, address),
      sightingsSent + sightingsReceived > 0 ? summary : aside(UNSEEN),
    ),
    panel("Totals", COIN_HEADS, coins),
    panel("Counterparties", PARTY_HEADS, parties),
  ];
}
