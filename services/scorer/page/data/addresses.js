// Sui addresses, in full and as the page shortens them. The API knows only full ones.

import { get } from "./api.js";
import { ledger } from "./ledger.js";

const MOST_REMEMBERED = 5_000;
export const SEARCHED_ROUNDS = 1_000;
const SHORTENED = /^(0x[0-9a-f]+)(?:…|\.{2,3})([0-9a-f]+)$/i;

/** @type {Set<string>} The addresses that this tab has shown, oldest first. */
const remembered = new Set();

/** @param {string} address */
export function rememberAddress(address) {
  remembered.delete(address);
  remembered.add(address);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.values().next().value ?? "");
}

/** The address as responses spell it, or undefined if the text is not an address. @param {string} text */
export const fullAddress = (text) =>
  /^0x[0-9a-f]{1,64}$/i.test(text) ? `0x${text.slice(2).toLowerCase().padStart(64, "0")}` : undefined;

/** @param {string} text */
export const isShortened = (text) => SHORTENED.test(text);

/** @param {Api.Round} round */
const addressesOf = ({ call: { transfer } }) => [transfer.sender, ...transfer.recipients];

/** @param {string} shortened @param {string[]} addresses */
function matching(shortened, addresses) {
  const [, start, end] = SHORTENED.exec(shortened.toLowerCase()) ?? [];
  return [...new Set(addresses.filter((address) => address.startsWith(start) && address.endsWith(end)))];
}

/** The addresses that a shortened one may stand for: those the tab has met, or else those of the newest rounds. @param {string} shortened */
export async function lengthen(shortened) {
  const met = matching(shortened, [...remembered, ...[...ledger.rounds.values()].flatMap(addressesOf)]);
  if (met.length > 0) return met;
  const { rounds } = await get("rounds", { pageSize: String(SEARCHED_ROUNDS), includeTracked: "true" });
  return matching(shortened, rounds.flatMap(addressesOf));
}
