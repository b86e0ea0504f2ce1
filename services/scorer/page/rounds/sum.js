// What a list's rows add up to.

import { amount, count, dateTime, dollars } from "../format.js";

/** As "1,250 SUI and 40 USDC, ≈ $1,580". @param {import("./share.js").Share[]} shares */
export function sumOf(shares) {
  /** @type {Map<string, number>} */
  const coins = new Map();
  for (const { symbol, amount } of shares) coins.set(symbol, (coins.get(symbol) ?? 0) + Number(amount));
  const sums = [...coins].map(([symbol, sum]) => amount({ amount: String(sum), symbol }));
  const priced = shares.flatMap(({ usdValue }) => usdValue ?? []);
  const unpriced = shares.length - priced.length;
  const parts = [
    sums.join(" and "),
    priced.length > 0 && dollars(priced.reduce((a, b) => a + b)),
    unpriced > 0 && `${count(unpriced)} unpriced`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** @param {import("./share.js").Request} request */
export function periodOf({ startTime, endTime }) {
  if (startTime && endTime) return `From ${dateTime(startTime)} to ${dateTime(endTime)}`;
  return startTime ? `Since ${dateTime(startTime)}` : endTime ? `Until ${dateTime(endTime)}` : "All time";
}
