// The table's filters, and the request for rounds that each stands for.

import { fullAddress } from "../data/addresses.js";
import { ledger } from "../data/ledger.js";

/** @typedef {import("./share.js").Request} Request */
/**
 * `request` gives nothing for a value that is not what the control `expects`.
 * @typedef {import("../views/controls.js").Control & {request: (value: string) => Request | undefined, expects?: string}} Filter
 */

/** The kinds of the built-in names, which need no `kind:` before them. */
const KINDS = ["exchange", "protocol"];
const PARTY = { placeholder: "Address, name or kind", maxlength: "200" };
const NUMBER = { attributes: { inputmode: "decimal" }, expects: "a number from zero up, such as 2500.5" };
const TIME = { attributes: { placeholder: "YYYY-MM-DD hh:mm" }, expects: "a time such as 2026-11-07 14:30" };
export const NO_SWEEPS = "deposit,withdrawal,between_hubs,other";

/**
 * @param {"payer" | "payee"} side
 * @param {string} text an address, a name, a kind, `kind:KIND`, `owner:NAME` or `kind:KIND owner:NAME`
 * @returns {Request}
 */
export function byParty(side, text) {
  const [, kind, name] = /^(?:kind:(.+?)(?: (?=owner:)|$))?(?:owner:(.+))?$/.exec(text) ?? [];
  if (kind || name) return { ...(kind && { [`${side}Kind`]: kind }), ...(name && { [`${side}Name`]: name }) };
  const address = fullAddress(text);
  if (address) return { [side === "payer" ? "sender" : "recipient"]: address };
  return { [side + (KINDS.includes(text.toLowerCase()) ? "Kind" : "Name")]: text };
}

/** An owner as From and To take it. Flows tells a name's kinds apart. @param {{name: string, kind?: string, hub?: string}} owner */
export function ownerFilter({ name, kind, hub }) {
  if (kind) return `kind:${kind} owner:${name}`;
  return name && byParty("payer", name).payerName === name ? name : `owner:${name || hub}`;
}

/** @param {string} field @returns {Filter["request"]} */
const number = (field) => (text) =>
  /^(\d+|\d{1,3}(,\d{3})+)(\.\d+)?$/.test(text) ? { [field]: text.replaceAll(",", "") } : undefined;

/** @param {string} field @returns {Filter["request"]} */
const time = (field) => (text) => {
  const [, day, clock = "00:00"] = /^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+))?(?:Z| UTC)?$/.exec(text) ?? [];
  const date = new Date(day ? `${day}T${clock}Z` : NaN);
  return Number.isNaN(date.getTime()) ? undefined : { [field]: date.toISOString() };
};

/** @type {import("../views/controls.js").Control} */
export const COIN = {
  key: "coin",
  label: "Coin",
  options: () => [["", "All"], ...(ledger.status?.coins ?? []).map(({ symbol }) => [symbol, symbol])],
};

/** @type {import("../views/controls.js").Control} */
export const SENDERS = {
  key: "senders",
  label: "Senders",
  options: () =>
    Object.entries({
      "": "All",
      never_seen: "Never seen before",
      seen_before: "Seen before",
      not_routine: "Not routine",
      routine: "Routine",
    }),
};

/** @type {Filter[]} */
export const FILTERS = [
  { key: "from", label: "From", attributes: PARTY, request: (text) => byParty("payer", text) },
  { key: "to", label: "To", attributes: PARTY, request: (text) => byParty("payee", text) },
  {
    key: "movement",
    label: "Movement",
    options: () =>
      Object.entries({
        "": "Any",
        [NO_SWEEPS]: "No sweeps or internal moves",
        deposit: "Deposits",
        withdrawal: "Withdrawals",
        between_hubs: "Between hubs",
        sweep: "Sweeps",
        internal: "Internal moves",
        other: "Other payments",
      }),
    request: (list) => ({ movements: list.toUpperCase().replace(/\w+/g, "MOVEMENT_$&") }),
  },
  { ...COIN, request: (coin) => ({ coinType: coin }) },
  { key: "amount", label: "Least coins", needs: "coin", ...NUMBER, request: number("minAmount") },
  { key: "usd", label: "Least dollars", ...NUMBER, request: number("minUsd") },
  { key: "since", label: "Since, in UTC", ...TIME, request: time("startTime") },
  { key: "until", label: "Until, in UTC", ...TIME, request: time("endTime") },
  {
    key: "state",
    label: "Outcome",
    options: () => Object.entries({ "": "Any", pending: "Open", yes: "Moved", no: "Stayed", void: "Void" }),
    request: (state) => ({ state: `ROUND_STATE_${state.toUpperCase()}` }),
  },
  {
    key: "chance",
    label: "Chance to move",
    expects: "a range in percent, such as 90-100",
    options: () =>
      Object.entries({
        "": "Any",
        "90-100": "90% or more",
        "50-100": "50% or more",
        "0-50": "50% or less",
        "0-10": "10% or less",
      }),
    request(range) {
      const [low, high] = range.split("-").map((percent) => Number(percent) / 100);
      return low <= high && high <= 1 ? { minProbability: String(low), maxProbability: String(high) } : undefined;
    },
  },
  {
    key: "hub",
    label: "Chance to reach a hub",
    expects: "a percentage",
    options: () => [
      ["", "Any"],
      ["50", "50% or more"],
      ["20", "20% or more"],
    ],
    request: (least) => (Number(least) >= 0 ? { minHubChance: String(Number(least) / 100) } : undefined),
  },
  {
    ...SENDERS,
    expects: "one of its choices",
    request(senders) {
      const field = {
        never_seen: "neverSeenOnly",
        seen_before: "seenBeforeOnly",
        not_routine: "excludeRoutine",
        routine: "routineOnly",
      }[senders];
      return field ? { [field]: "true" } : undefined;
    },
  },
];

/** The filters that the URL sets, each with its fields of the request. @param {URLSearchParams} query */
export const chosenFilters = (query) =>
  FILTERS.flatMap((filter) => {
    const value = query.get(filter.key);
    return value ? [{ ...filter, fields: filter.request(value) }] : [];
  });

/** All the filters that the URL sets, as one. @param {URLSearchParams} query @returns {Request} */
export const requestOf = (query) => Object.assign({}, ...chosenFilters(query).map(({ fields }) => fields));

/** The table with these filters, and with room for a sum's rows. @param {Record<string, string>} filters */
export function tableLink(filters, rows = 0) {
  const all = Object.entries({ ...filters, rows: rows > 100 ? "1000" : "" });
  return `#/table?${new URLSearchParams(all.filter(([, value]) => value))}`;
}
