// One address or owner: its profile, and the rounds of what it sent or received.

import { fullAddress, isShortened, paddingNote } from "../data/addresses.js";
import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, refill } from "../dom.js";
import { linkTo, short } from "../format.js";
import { roundList } from "../rounds/list.js";
import { SORT } from "../rounds/order.js";
import { controls } from "./controls.js";
import { downloadButton } from "./download.js";
import { profile } from "./profile.js";
import { refresher } from "./refresh.js";
import { searchBox, searchView } from "./search.js";

const REFRESH_MS = 30_000;
/** The profile may trail the stream by a moment, so after a change it is asked for twice, this far apart. */
const RECHECK_MS = 1_500;

/** @typedef {{key: string, label: string, request: (who: string) => import("../rounds/share.js").Request}} Side */

/** The first is the default. @type {Side[]} */
const ADDRESS_SIDES = [
  { key: "", label: "Sent or received", request: (addresses) => ({ addresses, includeTracked: "true" }) },
  { key: "sent", label: "Sent", request: (sender) => ({ sender, includeTracked: "true" }) },
  { key: "received", label: "Received", request: (recipient) => ({ recipient, includeTracked: "true" }) },
];
/** The server has no filter for a name on either side. @type {Side[]} */
const OWNER_SIDES = [
  { key: "", label: "Received", request: (payeeName) => ({ payeeName }) },
  { key: "sent", label: "Sent", request: (payerName) => ({ payerName }) },
];

/** The states of the address's rounds in the stream, which change when its profile does. @param {string} address */
const activity = (address) =>
  [...ledger.rounds.values()]
    .filter(({ call: { transfer } }) => transfer.sender === address || transfer.recipients.includes(address))
    .map(({ call, state }) => call.roundId + state)
    .join();

/** @param {string} address or an owner's name @param {Side[]} sides @param {URLSearchParams} query */
function walletOf(address, sides, query) {
  const content = h("div", { class: "profile" });
  let [name, seen, changedAt, askedAt] = ["", activity(address), 0, 0];
  const summary = refresher({
    what: "the wallet's profile",
    content,
    load() {
      askedAt = Date.now();
      return get("wallet", { address });
    },
    show(wallet) {
      name = wallet.name;
      refill(content, ...profile(wallet));
    },
    every: () => (askedAt < changedAt + RECHECK_MS ? RECHECK_MS : REFRESH_MS),
    refused: () => [
      "That is not a Sui address, or an owner's whole name.",
      h("a", { href: linkTo("search", address) }, "Search for it"),
    ],
  });
  const side = () => sides.find(({ key }) => key === query.get("side")) ?? sides[0];
  const filter = () => side().request(address);
  const list = roundList(query, filter, () => `It has ${side().label.toLowerCase()} no large transfer.`);
  const options = () => sides.map(({ key, label }) => [key, label]);
  const choices = controls(query, [{ key: "side", label: "Transfers", options }, SORT], list.restart);
  const download = downloadButton(filter, () => side().label.toLowerCase());
  const bar = h("div", { class: "title list-title" }, choices.element, download.element);
  const rounds = h("div", { class: "stack" }, h("h2", {}, "Rounds"), bar, list.element);

  function update() {
    if (seen !== activity(address)) {
      [seen, changedAt] = [activity(address), Date.now()];
      summary.expire();
    }
    [summary, download, list].forEach((part) => part.update());
    rounds.hidden = summary.status.dataset.status === "refused";
  }
  const element = h("div", { class: "stack" }, summary.status, content, rounds);
  return { element, update, name: () => name || short(address) };
}

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function walletView({ id, query }) {
  if (!id || isShortened(id)) return searchView({ id, query });
  const address = fullAddress(id);
  const wallet = walletOf(address ?? id, address ? ADDRESS_SIDES : OWNER_SIDES, query);
  const meant = h("a", { href: linkTo("search", id) }, "Search for those that begin so");
  const padded = paddingNote(id) && aside(paddingNote(id), " ", meant);
  const element = h("section", { class: "sheet" }, h("h1", {}, "Wallet"), searchBox(""), padded, wallet.element);
  return { element, title: () => `Wallet ${wallet.name()}`, update: wallet.update };
}
