// Finds what a text may stand for: an owner, an address or a round.

import { fullAddress, isPartOfAddress, lengthen } from "./addresses.js";
import { get, isFinal } from "./api.js";

/** @typedef {{view: "wallet" | "round", id: string, isPadded?: boolean}} Finding */

const ADDRESS = /(?:^|0x)([0-9a-f]{64})(?![0-9a-z])/i;
const DIGEST = /(?:^|[/=])([1-9A-HJ-NP-Za-km-z]{32,44})(?:$|[/?#&])/;

/** @param {string} id @returns {Finding} */
const wallet = (id) => ({ view: "wallet", id });

/** @param {string} text part of an address @returns {Promise<Finding[]>} */
async function addresses(text) {
  const found = (await lengthen(text)).map(wallet);
  const padded = fullAddress(text);
  return padded ? [...found, { ...wallet(padded), isPadded: true }] : found;
}

/** @param {string} roundId @returns {Promise<Finding[]>} */
const rounds = (roundId) =>
  get("round", { roundId }).then(
    () => [{ view: "round", id: roundId }],
    (error) => (isFinal(error) ? [] : Promise.reject(error)),
  );

/**
 * `count` takes in the names that the server left out, and no padded address, which is only a guess.
 * @param {string} text @returns {Promise<{findings: Finding[], count: number}>}
 */
export async function search(text) {
  const [address, digest] = [ADDRESS, DIGEST].map((pattern) => pattern.exec(text)?.[1]);
  if (address) return { findings: [wallet(`0x${address.toLowerCase()}`)], count: 1 };
  const [{ names, count }, ...parts] = await Promise.all([
    get("names", { text }),
    digest ? rounds(digest) : [],
    isPartOfAddress(text) ? addresses(text) : [],
  ]);
  const others = parts.flat();
  return { findings: [...names.map(wallet), ...others], count: count + others.filter((one) => !one.isPadded).length };
}
