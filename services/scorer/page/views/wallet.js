// One address: its profile, and the rounds of what it sent or received.

import { fullAddress, isShortened } from "../data/addresses.js";
import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, refill } from "../dom.js";
import { linkTo, short } from "../format.js";
import { byParty } from "../rounds/filters.js";
import { roundList } from "../rounds/list.js";
import { SORT } from "../rounds/order.js";
import { controls } from "./controls.js";
import { downloadButton } from "./download.js";
import { lookup } from "./lookup.js";
import { profile } from "./profile.js";
import { refresher } from "./refresh.js";

const REFRESH_MS = 30_000;
/** The profile may trail the stream by a moment, so after a change it is asked for twice, this far apart. */
const RECHECK_MS = 1_500;
const NOT_AN_ADDRESS = "That is not a Sui address. An address is 0x and up to 64 of the characters 0 to 9 and a to f.";

/** @type {import("./controls.js").Control} */
const SIDE = { key: "side", label: "Transfers", options: () => Object.entries({ "": "Sent", received: "Received" }) };

/** The states of the address's rounds in the stream, which change when its profile does. @param {string} address */
const activity = (address) =>
  [...ledger.rounds.values()]
    .filter(({ call: { transfer } }) => transfer.sender === address || transfer.recipients.includes(address))
    .map(({ call, state }) => call.roundId + state)
    .join();

/** @param {string} address @param {URLSearchParams} query */
function walletOf(address, query) {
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
  });
  const received = () => query.get("side") === "received";
  function filter() {
    const { request, passes } = byParty(received() ? "payee" : "payer", address);
    return { request: { ...request, includeTracked: "true" }, passes };
  }
  const list = roundList(
    query,
    filter,
    () => `This address has ${received() ? "received" : "sent"} no large transfer.`,
  );
  const choices = controls(query, [SIDE, SORT], list.restart);
  const bar = h(
    "div",
    { class: "title list-title" },
    choices.element,
    downloadButton(() => filter().request),
  );

  function update() {
    if (seen !== activity(address)) {
      [seen, changedAt] = [activity(address), Date.now()];
      summary.expire();
    }
    summary.update();
    list.update();
  }
  const element = h("div", { class: "stack" }, summary.status, content, h("h2", {}, "Rounds"), bar, list.element);
  return { element, update, name: () => name || short(address) };
}

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function walletView({ id, query }) {
  const input = h("input", { "aria-label": "Sui address", placeholder: "0x…", required: "", maxlength: "100" });
  Object.assign(input, { value: id, spellcheck: false, autocapitalize: "off" });
  const form = h("form", { class: "actions" }, input, h("button", {}, "Look up"));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("wallet", input.value.trim());
  };
  const address = fullAddress(id);
  const wallet = address ? walletOf(address, query) : undefined;
  const body = wallet ?? (isShortened(id) ? lookup(id) : undefined);
  const element = h(
    "section",
    { class: "sheet" },
    h("h1", {}, "Wallet"),
    aside(
      "The large transfers that an address sent and received. Give it in full, or shortened as this page shows it.",
    ),
    form,
    body?.element ?? (id && h("p", { class: "warning", role: "alert" }, NOT_AN_ADDRESS)),
  );
  return { element, title: () => (wallet ? `Wallet ${wallet.name()}` : "Wallet"), update: body?.update };
}
