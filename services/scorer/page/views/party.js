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

/** The link, and for a named party also its kind and address. @param {Api.Party} party */
export const partyInFull = (party) =>
  h(
    "span",
    {},
    partyLink(party),
    " ",
    party.name && h("small", { class: "whole" }, `${party.kind} ${short(party.address)}`),
  );
