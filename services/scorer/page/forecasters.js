// RIMBA's forecasters, in plain words.

/** By their names in the API, in the order that the page shows them. */
export const FORECASTERS = new Map([
  [
    "blend",
    { name: "RIMBA", about: "The published forecast, called blend. It weighs the memory and the sender's past." },
  ],
  ["memory", { name: "Memory", about: "How often it happened after similar transfers, by the notebook's notes." }],
  [
    "wallet_rate",
    {
      name: "Wallet rate",
      about: "This sender's past, starting from the rate of new senders. It is the baseline to beat.",
    },
  ],
  ["frequency", { name: "Frequency table", about: "This sender's past, starting from the base rate." }],
  [
    "base_rate",
    { name: "Base rate", about: "How often it happens over all senders. It knows nothing of the transfer." },
  ],
]);

/** @param {string} forecaster */
export const forecasterName = (forecaster) => FORECASTERS.get(forecaster)?.name ?? forecaster;

/** @template {{forecaster: string}} T @param {T[]} items */
export function inOrder(items) {
  const known = [...FORECASTERS.keys()];
  const place = (/** @type {T} */ { forecaster }) =>
    FORECASTERS.has(forecaster) ? known.indexOf(forecaster) : known.length;
  return items.toSorted((a, b) => place(a) - place(b));
}
