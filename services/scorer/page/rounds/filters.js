// The table's filters. The server applies them to the ledger, and the page to the calls that arrive afterwards.

import { fullAddress } from "../data/addresses.js";
import { ledger } from "../data/ledger.js";
import { stateOf } from "../format.js";
import { payeesOf, payerOf } from "../views/party.js";

/** @typedef {{request: Record<string, string>, passes: (round: Api.Round) => boolean}} Filter */
/** @typedef {import("../views/controls.js").Control & {filter: (value: string) => Filter}} FilterControl */

const KINDS = ["exchange", "bridge", "protocol"];
const PARTY = { placeholder: "Address, name or kind", maxlength: "100" };
const NUMBER = { type: "number", min: "0", step: "any", inputmode: "decimal" };

/** @param {"payer" | "payee"} side @param {string} text a full address, a kind or a name @returns {Filter} */
export function byParty(side, text) {
  const address = fullAddress(text);
  const wanted = address ?? text.toLowerCase();
  const field = address ? "address" : KINDS.includes(wanted) ? "kind" : "name";
  const keys = { address: side === "payer" ? "sender" : "recipient", kind: `${side}Kind`, name: `${side}Name` };
  return {
    request: { [keys[field]]: wanted },
    passes: ({ call: { transfer } }) =>
      (side === "payer" ? [payerOf(transfer)] : payeesOf(transfer)).some((one) => one[field].toLowerCase() === wanted),
  };
}

/** @type {import("../views/controls.js").Control} */
export const COIN = {
  key: "coin",
  label: "Coin",
  options: () => [["", "All"], ...(ledger.status?.coins ?? []).map(({ symbol }) => [symbol, symbol])],
};

/** @type {FilterControl[]} */
export const FILTERS = [
  {
    key: "state",
    label: "Outcome",
    options: () => Object.entries({ "": "Any", pending: "Open", yes: "Moved", no: "Stayed", void: "Void" }),
    filter: (state) => ({
      request: { state: `ROUND_STATE_${state.toUpperCase()}` },
      passes: (round) => stateOf(round) === state,
    }),
  },
  {
    key: "chance",
    label: "Chance to move",
    options: () =>
      Object.entries({
        "": "Any",
        "90-100": "90% or more",
        "50-100": "50% or more",
        "0-50": "50% or less",
        "0-10": "10% or less",
      }),
    filter(range) {
      const [low, high] = range.split("-").map((percent) => Number(percent) / 100);
      return {
        request: { minProbability: String(low), maxProbability: String(high) },
        passes: ({ call }) => call.probability >= low && call.probability <= high,
      };
    },
  },
  {
    key: "senders",
    label: "Senders",
    options: () => Object.entries({ "": "All", not_routine: "Not routine", never_seen: "Never seen before" }),
    filter: (senders) => ({
      request: { [senders === "never_seen" ? "neverSeenOnly" : "excludeRoutine"]: "true" },
      passes: ({ call }) => (senders === "never_seen" ? !call.senderSeenBefore : !call.routine),
    }),
  },
  { ...COIN, filter: (coin) => ({ request: { coinType: coin }, passes: ({ call }) => call.transfer.symbol === coin }) },
  {
    key: "amount",
    label: "Least coins",
    needs: "coin",
    attributes: NUMBER,
    filter: (least) => ({
      request: { minAmount: least },
      passes: ({ call }) => Number(call.transfer.amount) >= Number(least),
    }),
  },
  {
    key: "usd",
    label: "Least dollars",
    attributes: NUMBER,
    filter: (least) => ({
      request: { minUsd: least },
      passes: ({ call }) => (call.transfer.usdValue ?? Infinity) >= Number(least),
    }),
  },
  { key: "from", label: "From", attributes: PARTY, filter: (text) => byParty("payer", text) },
  { key: "to", label: "To", attributes: PARTY, filter: (text) => byParty("payee", text) },
];

/** All the filters that the URL sets, as one. @param {URLSearchParams} query @returns {Filter} */
export function filterOf(query) {
  const chosen = FILTERS.flatMap(({ key, filter }) => (query.get(key) ? [filter(query.get(key) ?? "")] : []));
  return {
    request: Object.assign({}, ...chosen.map(({ request }) => request)),
    passes: (round) => chosen.every(({ passes }) => passes(round)),
  };
}
