// The two sides of a transfer, as links to their wallets.

import { rememberAddress } from "../data/addresses.js";
import { h } from "../dom.js";
import { linkTo, short } from "../format.js";

/** @param {Api.Transfer} transfer @returns {Api.Party} */
export const payerOf = ({ payer, sender }) => payer ?? { address: sender, name: "", kind: "" };

/** @param {Api.Transfer} transfer @returns {Api.Payee[]} */
export const payeesOf = ({ payees, recipients }) =>
  payees?.length ? payees : recipients.map((address) => ({ address, name: "", kind: "", amountRaw: "" }));

/** The party's name, or else its shortened address. @param {Api.Party} party */
export function partyLink({ address, name }) {
  rememberAddress(address);
  const label = name ? h("bdi", {}, name) : h("span", { class: "id" }, short(address));
  return h("a", { class: "party", href: linkTo("wallet", address), title: address }, label);
}

/** Marks a word as RIMBA's inference. @param {string} word */
export const inferred = (word) =>
  h("small", { class: "mark inferred", title: "Inferred from earlier transfers" }, word);

/** An exchange's own address is a hub by its name, so that role is no inference. @param {Api.Party} party */
export function roleMark({ role, kind }) {
  if (role === "ROLE_DEPOSIT_ADDRESS") return inferred("deposit address");
  return role === "ROLE_HUB" && (kind === "exchange" ? h("small", { class: "mark" }, "hub") : inferred("hub"));
}

/** @param {Api.Party} party */
export const partyWithRole = (party) => h("span", {}, partyLink(party), " ", roleMark(party));

/** The link and role, with a named party's kind and address, or a nameless deposit address's hub. @param {Api.Party} party */
export function partyInFull(party) {
  const { name, kind, address, role, hub } = party;
  const owner = !name && role === "ROLE_DEPOSIT_ADDRESS" && hub;
  return h(
    "span",
    {},
    partyWithRole(party),
    " ",
    name && h("small", { class: "whole" }, `${kind} ${short(address)}`),
    owner && h("small", { class: "whole" }, "of ", partyLink({ address: owner, name: "", kind: "" })),
  );
}
