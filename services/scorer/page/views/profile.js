// What the ledger knows of one address, or of one owner. Each sum links to the transfers behind it.

import { aside, facts, h, row, table } from "../dom.js";
import { count, counted, dateTime, linkTo, span } from "../format.js";
import { ownerFilter } from "../rounds/filters.js";
import { partyInFull, partyLink, roleMark } from "./party.js";
import { totalCell } from "./total.js";

const COIN_HEADS = ["Coin", "Sent", "Received"];
const PARTY_HEADS = ["Counterparty", "Sent to it", "Received from it"];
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

/** What the address is to its owner. @param {Api.Wallet} wallet */
function role(wallet) {
  const { name, kind, hub = "", address } = wallet;
  const owner = hub !== address && partyLink({ address: hub, name, kind });
  return hub && h("span", {}, roleMark(wallet), owner && " of ", owner);
}

/** @param {Api.WalletCoin[]} coins @param {"sent" | "received"} side @param {Record<string, string>} filters */
function sums(coins, side, filters) {
  const moved = coins.filter((coin) => coin[side]?.sightings);
  return moved.length > 0 ? h("div", {}, ...moved.map((coin) => totalCell(coin[side], coin.symbol, filters))) : "–";
}

/** The profile's panels. @param {Api.Wallet} wallet */
export function profile(wallet) {
  const { name, kind, address, sightingsSent, sightingsReceived } = wallet;
  const self = address || ownerFilter({ ...wallet, kind: "" });
  const summary = facts([
    ["Role", role(wallet)],
    ["Owner", address && name && h("a", { href: linkTo("wallet", name) }, "All its addresses together")],
    ["Large transfers", `${count(sightingsSent)} sent, ${count(sightingsReceived)} received`],
    ["Moved again", sightingsSent > 0 && habit(wallet)],
    ["Open rounds", sightingsSent > 0 && count(wallet.openRoundCount)],
    ["Routine", wallet.routine && "It sent 10 or more large transfers in the last 24 hours"],
    ["First seen", dateTime(wallet.firstSightingTime)],
    ["Last seen", dateTime(wallet.lastSightingTime)],
  ]);
  const coins = wallet.coins.map(({ symbol, sent, received }) => [
    symbol,
    totalCell(sent, symbol, { from: self }),
    totalCell(received, symbol, { to: self }),
  ]);
  const parties = wallet.counterparties.map((party) => [
    partyInFull(party),
    sums(party.coins, "sent", { from: self, to: party.address }),
    sums(party.coins, "received", { from: party.address, to: self }),
  ]);
  return [
    h(
      "div",
      { class: "panel stack summary" },
      name && h("h2", {}, h("bdi", {}, name), " ", h("small", {}, kind)),
      address
        ? h("p", { class: "id" }, address)
        : aside("All its addresses, without sweeps, internal moves and money between hubs."),
      sightingsSent + sightingsReceived > 0 ? summary : aside(UNSEEN),
    ),
    panel("Totals", COIN_HEADS, coins),
    panel("Counterparties", PARTY_HEADS, parties),
  ];
}
