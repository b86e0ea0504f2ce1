// Whether RIMBA beats the wallet rate, in one sentence.

import { counted } from "../format.js";

/** With fewer of either, an interval cannot be trusted. */
const LEAST_ROUNDS = 30;
const LEAST_WALLETS = 10;

/** A figure as the scorecard writes it, with no minus sign on a zero. @param {number} value */
export const figure = (value) => value.toFixed(3).replace("-0.000", "0.000").replace("-", "−");

/** A difference in Brier score turned round, so that above zero is better. @param {Api.Difference | undefined} difference */
export function gainOf(difference) {
  if (!difference) return undefined;
  const { brierDifference, interval } = difference;
  return { value: -brierDifference, interval: interval && { low: -interval.high, high: -interval.low } };
}

/** @param {Api.ScoreRow} row */
export const againstWalletRate = (row) => row.differences.find(({ baseline }) => baseline === "wallet_rate");

/**
 * It reads the interval of the difference, since two forecasters' own intervals can overlap when one is clearly better.
 * @param {Api.ScoreRow | undefined} blend
 */
export function verdict(blend) {
  const paired = blend && againstWalletRate(blend);
  const gain = gainOf(paired);
  if (!paired) return "No such round is scored yet, so it is too early to say whether RIMBA beats the wallet rate.";
  const rounds = `${counted(paired.rounds, "round")} from ${counted(paired.wallets, "wallet")}`;
  if (!gain?.interval || paired.rounds < LEAST_ROUNDS || paired.wallets < LEAST_WALLETS) {
    return `With only ${rounds}, it is too early to say whether RIMBA beats the wallet rate.`;
  }
  const { low, high } = gain.interval;
  const claim = low > 0 ? "better than" : high < 0 ? "worse than" : "not clearly better or worse than";
  const [direction, from, to] = gain.value >= 0 ? ["lower", low, high] : ["higher", -high, -low];
  const size = `${figure(Math.abs(gain.value))} (95% interval ${figure(from)} to ${figure(to)})`;
  return `RIMBA is ${claim} the wallet rate: its error is ${direction} by ${size}, on ${rounds}.`;
}
