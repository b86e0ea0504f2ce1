// The orders that a list of rounds can take. The server sorts the whole selection, except by chance.

import { shareOf } from "./share.js";

/** @typedef {(call: Api.Call, request: import("./share.js").Request) => number} Rank The highest comes first. */
/** @typedef {{key: string, label: string, rank: Rank, onServer?: string}} Order */

/** @type {Order} */
export const NEWEST = {
  key: "",
  label: "Newest",
  onServer: "ORDER_UNSPECIFIED",
  rank: ({ transfer }) => Number(transfer.checkpoint),
};

/** @type {Order[]} */
const ORDERS = [
  NEWEST,
  { key: "oldest", label: "Oldest", onServer: "ORDER_OLDEST", rank: ({ transfer }) => -Number(transfer.checkpoint) },
  {
    key: "dollars",
    label: "Most dollars",
    onServer: "ORDER_DOLLARS",
    rank: ({ transfer }, request) => shareOf(request, transfer).usdValue ?? -1,
  },
  {
    key: "coins",
    label: "Most coins",
    onServer: "ORDER_AMOUNT",
    rank: ({ transfer }, request) => Number(shareOf(request, transfer).amount),
  },
  { key: "likeliest", label: "Likeliest on this page", rank: ({ probability }) => probability },
  { key: "unlikeliest", label: "Least likely on this page", rank: ({ probability }) => -probability },
];

/** @type {import("../views/controls.js").Control} */
export const SORT = { key: "sort", label: "Sort by", options: () => ORDERS.map(({ key, label }) => [key, label]) };

/** @param {URLSearchParams} query */
export const orderOf = (query) => ORDERS.find(({ key }) => key === query.get("sort")) ?? NEWEST;

/** @param {Api.Round[]} rounds @param {Order} order @param {import("./share.js").Request} request */
export function sorted(rounds, { rank }, request) {
  const ranked = rounds.map(({ call }) => ({ call, rank: rank(call, request), age: -NEWEST.rank(call, request) }));
  ranked.sort((a, b) => b.rank - a.rank || a.age - b.age || (a.call.roundId < b.call.roundId ? -1 : 1));
  return ranked.map(({ call }) => call);
}
