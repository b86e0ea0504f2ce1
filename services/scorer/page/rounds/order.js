// The orders that a list of rounds can take. The API lists only newest first, so the page sorts the rows that it has.

/** @type {[string, string, (call: Api.Call) => number][]} Each key, label and rank. The highest rank comes first. */
const ORDERS = [
  ["", "Newest", () => 0],
  ["oldest", "Oldest", ({ transfer }) => -Number(transfer.checkpoint)],
  ["dollars", "Most dollars", ({ transfer }) => transfer.usdValue ?? -1],
  ["coins", "Most coins", ({ transfer }) => Number(transfer.amount)],
  ["likeliest", "Likeliest to move", ({ probability }) => probability],
  ["unlikeliest", "Least likely to move", ({ probability }) => -probability],
];

/** @type {import("../views/controls.js").Control} */
export const SORT = {
  key: "sort",
  label: "Sort by",
  options: () => ORDERS.map(([key, label]) => [key, label]),
};

/** @param {Api.Round[]} rounds @param {string | null} order */
export function sorted(rounds, order) {
  const [, , rank] = ORDERS.find(([key]) => key === order) ?? ORDERS[0];
  return rounds.toSorted(
    ({ call: a }, { call: b }) =>
      rank(b) - rank(a) ||
      Number(b.transfer.checkpoint) - Number(a.transfer.checkpoint) ||
      (a.roundId < b.roundId ? -1 : 1),
  );
}
