// Where a sighting's money came from and went, as a tree whose hops open their own cards.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, refill } from "../dom.js";
import { amount, linkTo, span, worth } from "../format.js";
import { movementOf } from "../rounds/movement.js";
import { partyWithRole, payeesOf, payerOf } from "../views/party.js";
import { refresher } from "../views/refresh.js";

const KEY =
  "This is inferred: coins cannot be told apart, so a wallet's next large payments are taken to spend what it got. " +
  "A bar is the share of this transfer's money.";

/** @param {Api.Hop} hop @param {Api.Transfer} traced @param {Api.Hop[]} hops */
function hopItem({ roundId, depth, transfer, tracedAmount }, traced, hops) {
  const wait = Date.parse(transfer.checkpointTime) - Date.parse(traced.checkpointTime);
  const when = depth === 0 ? "this transfer" : `${span(Math.abs(wait))} ${depth < 0 ? "before" : "later"}`;
  const size =
    depth === 0 ? h("b", {}, amount(transfer)) : h("a", { href: linkTo("round", roundId) }, amount(transfer));
  const payees = payeesOf(transfer);
  const onward = hops.filter(({ parentRoundId }) => parentRoundId === roundId).map((hop) => hop.transfer.sender);
  const payee = payees.find(({ address }) => onward.includes(address)) ?? payees[0];
  const others = payees.length > 1 && " and others";
  const item = h(
    "li",
    { "data-depth": String(depth) },
    h(
      "p",
      {},
      size,
      " ",
      h("small", {}, [worth(transfer), movementOf(transfer)?.name, when].filter(Boolean).join(" · ")),
    ),
    h("p", {}, partyWithRole(payerOf(transfer)), " → ", payee && partyWithRole(payee), others),
    h("progress", { value: String(Number(tracedAmount) / Number(traced.amount) || 0), "aria-hidden": "true" }),
  );
  item.style.setProperty("--depth", String(Math.max(0, depth)));
  return item;
}

/** @param {Api.Routes["trace"]} trace @param {string} symbol */
function summary({ reachedHubsAmount, unseenAmount, truncated }, symbol) {
  const sentences = [
    Number(reachedHubsAmount) > 0 && `${amount({ amount: reachedHubsAmount, symbol })} reached a hub.`,
    Number(unseenAmount) > 0 && `${amount({ amount: unseenAmount, symbol })} has not been seen to move on.`,
    truncated && "The trace is too long, and is cut short.",
  ];
  return sentences.filter(Boolean).join(" ");
}

/** @param {Api.Call} call */
export function tracePicture({ roundId, origin, transfer }) {
  if (origin !== "ORIGIN_SIGHTING") return { element: h("div"), update() {} };
  const content = h("div", { class: "stack" });
  const { status, update } = refresher({
    what: "the money's way",
    content,
    load: () => get("trace", { roundId }),
    show(trace) {
      const list = h("ol", { class: "trace" }, ...trace.hops.map((hop) => hopItem(hop, transfer, trace.hops)));
      refill(content, h("p", {}, summary(trace, transfer.symbol)), list, aside(KEY));
    },
    every: () => (ledger.clock.speed > 1.5 ? 3_000 : 15_000),
  });
  return { element: h("section", {}, h("h2", {}, "Where the money goes"), status, content), update };
}
