// Sui addresses, in full and as the page shortens them. The API knows only full ones.

import { get } from "./api.js";
import { ledger } from "./ledger.js";

const MOST_REMEMBERED = 5_000;
export const SEARCHED_ROUNDS = 1_000;
const ELLIPSIS = /…|\.{2,3}/;
const PART = /^(0x[0-9a-f]+|[0-9a-f]{4,})((…|\.{2,3})[0-9a-f]*)?$/i;

/** @type {Set<string>} The addresses that this tab has shown, oldest first. */
const remembered = new Set();

/** @param {string} address */
export function rememberAddress(address) {
  remembered.delete(address);
  remembered.add(address);
  if (remembered.size > MOST_REMEMBERED) remembered.delete(remembered.values().next().value ?? "");
}

/** The address as responses spell it, or undefined if the text is not an address. @param {string} text */
export function fullAddress(text) {
  const digits = /^(?:0x|(?=.{64}$))([0-9a-f]{1,64})$/i.exec(text)?.[1];
  return digits && `0x${digits.toLowerCase().padStart(64, "0")}`;
}

/** Says that the text is taken as an address with leading zeros, if it is. @param {string} text */
export const paddingNote = (text) =>
  /^0x[0-9a-f]{1,63}$/i.test(text) ? `${text} is read as an address with leading zeros.` : "";

/** @param {string} text */
export const isPartOfAddress = (text) => PART.test(text);

/** Such as `0x6249…e67b`. @param {string} text */
export const isShortened = (text) => isPartOfAddress(text) && ELLIPSIS.test(text);

/** @param {Api.Round} round */
const addressesOf = ({ call: { transfer } }) => [transfer.sender, ...transfer.recipients];

/** @param {string} part @param {string[]} addresses */
function matching(part, addresses) {
  const [digits, end = ""] = part.toLowerCase().split(ELLIPSIS);
  return [...new Set(addresses.filter((address) => address.includes(digits) && address.endsWith(end)))];
}

/**
 * The addresses with this part, among those that the tab has shown and those of the newest rounds.
 * The server cannot search for one, as it indexes only their fingerprints.
 * @param {string} part
 */
export async function lengthen(part) {
  const { rounds } = await get("rounds", { pageSize: String(SEARCHED_ROUNDS), includeTracked: "true" });
  return matching(part, [...remembered, ...[...ledger.rounds.values(), ...rounds].flatMap(addressesOf)]);
}
