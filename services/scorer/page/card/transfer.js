// The facts of a transfer: who paid whom, how much, and in which transaction.

import { ledger } from "../data/ledger.js";
import { facts, h } from "../dom.js";
import { count, dateTime, short, span, wholeCoins, worth } from "../format.js";
import { partyInFull, payeesOf, payerOf } from "../views/party.js";

const FIRST_PAYEES = 5;

/** @param {string} digest */
export function transaction(digest) {
  const explorer = ledger.clock.isLive ? (ledger.status?.explorerUrl ?? "") : "";
  if (!explorer.startsWith("https://")) return h("span", { class: "id" }, digest);
  const href = explorer.replace("{digest}", encodeURIComponent(digest));
  return h("a", { class: "id", href, target: "_blank", rel: "noreferrer" }, digest);
}

/** An exact amount. The decimals of a coin that is not watched are unknown. @param {string} raw @param {Api.Transfer} transfer */
function exactly(raw, { symbol, decimals, coinType }) {
  if (symbol) return `${wholeCoins(raw, decimals)} ${symbol}`;
  return `${raw} base units of ${coinType.replace(/0x[0-9a-f]+/g, short)}`;
}

/** @param {Api.Transfer} transfer */
function payeeList(transfer) {
  const items = payeesOf(transfer).map((payee) =>
    h("li", {}, partyInFull(payee), " ", payee.amountRaw && h("span", {}, exactly(payee.amountRaw, transfer))),
  );
  if (items.length === 0) return "Not given";
  const [first, rest] = [items.slice(0, FIRST_PAYEES), items.slice(FIRST_PAYEES)];
  const more = h("details", {}, h("summary", {}, `${count(rest.length)} more`), h("ul", {}, ...rest));
  const leftOut =
    transfer.payeesLeftOut > 0 && h("small", {}, `${count(transfer.payeesLeftOut)} smaller ones are not listed`);
  return h("div", { class: "payees" }, h("ul", {}, ...first), rest.length > 0 && more, leftOut);
}

/** @param {Api.Transfer} transfer */
function price({ usdValue, priceAge }) {
  if (usdValue === undefined) return "None was known";
  return priceAge ? `From swaps on the chain, ${span(parseFloat(priceAge) * 1_000)} old at the time` : "Fixed";
}

/** @param {Api.Transfer} transfer */
export const transferFacts = (transfer) =>
  facts([
    ["Amount", `${exactly(transfer.amountRaw, transfer)} ${worth(transfer)}`],
    ["Price", price(transfer)],
    ["From", partyInFull(payerOf(transfer))],
    ["To", payeeList(transfer)],
    ["Seen", `${dateTime(transfer.checkpointTime)}, checkpoint ${count(transfer.checkpoint)}`],
    ["Transaction", transfer.transactionDigest && transaction(transfer.transactionDigest)],
  ]);

/** The move behind a YES, whose sender and time the card has already given. @param {Api.Transfer} move */
export const moveFacts = (move) =>
  facts([
    ["It sent", exactly(move.amountRaw, move)],
    ["To", payeeList(move)],
    ["Transaction", transaction(move.transactionDigest)],
  ]);
