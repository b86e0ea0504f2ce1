// The rows of the flows' tables. Each sum links to the transfers behind it.

import { h, row } from "../dom.js";
import { amount, count, dollars, linkTo, ownerName } from "../format.js";
import { ownerFilter, tableLink } from "../rounds/filters.js";
import { inferred } from "../views/party.js";
import { totalCell } from "../views/total.js";
import { isSameOwner } from "./net.js";

/** @typedef {Record<string, string>} Scope The table's filters for the period and coin that were summed. */

export const HEADS = ["Owner", "In", "Out", "Net, in less out"];
export const HUB_HEADS = ["Owner", "From other hubs", "To other hubs"];

/** @param {Api.Owner} owner */
const ownerLink = (owner) =>
  h("a", { href: linkTo("wallet", owner.name || owner.hub) }, h("bdi", { class: "name" }, ownerName(owner)));

/** @param {number} net @param {string} text */
const signed = (net, text) => h("strong", { "data-sign": String(Math.sign(net)) }, text);

/** @param {Api.Flow} flow @param {Scope} scope */
function coinRow(flow, scope) {
  const { symbol, inflow, outflow, netAmount, netUsdValue } = flow;
  const net = signed(Number(netAmount), (Number(netAmount) > 0 ? "+" : "") + amount({ amount: netAmount, symbol }));
  return row(HEADS, [
    symbol,
    totalCell(inflow, symbol, { to: ownerFilter(flow), ...scope }),
    totalCell(outflow, symbol, { from: ownerFilter(flow), ...scope }),
    h("span", {}, net, h("small", { class: "below" }, dollars(netUsdValue))),
  ]);
}

/** An owner's dollars in all coins, and then each coin. @param {Api.OwnerFlow} owner @param {Api.Flow[]} rows @param {Scope} scope */
export function ownerRows(owner, rows, scope) {
  const own = rows.filter((row) => isSameOwner(row, owner) && (row.inflow?.sightings || row.outflow?.sightings));
  if (own.length === 0) return [];
  /** @param {"from" | "to"} side @param {"inflow" | "outflow"} flow @param {number} sum */
  function total(side, flow, sum) {
    const sightings = own.reduce((sum, row) => sum + (row[flow]?.sightings ?? 0), 0);
    if (sightings === 0) return "–";
    const href = tableLink({ [side]: ownerFilter(owner), ...scope }, sightings);
    return h(
      "a",
      { class: "sum", href },
      own.some((row) => row[flow]?.usdValue !== undefined) ? dollars(sum) : "unpriced",
    );
  }
  const unpriced = owner.unpriced > 0 && h("small", { class: "below" }, `${count(owner.unpriced)} unpriced`);
  const head = row(HEADS, [
    h("span", {}, ownerLink(owner), " ", owner.name ? h("small", {}, owner.kind) : inferred("hub")),
    total("to", "inflow", owner.inflowUsd),
    total("from", "outflow", owner.outflowUsd),
    h("span", {}, signed(owner.netUsd, dollars(owner.netUsd)), unpriced),
  ]);
  head.className = "owner";
  return [head, ...own.map((flow) => coinRow(flow, scope))];
}

/** @param {Api.Flow[]} rows @param {Scope} scope */
export const hubRows = (rows, scope) =>
  rows
    .filter(({ fromHubs, toHubs }) => fromHubs?.sightings || toHubs?.sightings)
    .map((flow) =>
      row(HUB_HEADS, [
        ownerLink(flow),
        totalCell(flow.fromHubs, flow.symbol, { to: ownerFilter(flow), movement: "between_hubs", ...scope }),
        totalCell(flow.toHubs, flow.symbol, { from: ownerFilter(flow), movement: "between_hubs", ...scope }),
      ]),
    );
