// The parts of a card that never change: the call, and what it rested on.

import { dataKind } from "../data/ledger.js";
import { aside, facts, h } from "../dom.js";
import { FORECASTERS, forecasterName } from "../forecasters.js";
import { amount, counted, dateTime, dollars, percent, sentence } from "../format.js";
import { drawing } from "../reef/creature.js";
import { partyLink, payeesOf, payerOf } from "../views/party.js";
import { transferFacts } from "./transfer.js";

/** @param {Api.Forecast} forecast */
function forecastItem({ forecaster, probability, abstainReason }) {
  return h(
    "li",
    { "data-forecaster": forecaster },
    h("span", {}, forecasterName(forecaster)),
    h("progress", { value: String(probability), "aria-hidden": "true" }),
    percent(probability),
    h("small", {}, FORECASTERS.get(forecaster)?.about, abstainReason && ` It abstained: ${abstainReason}`),
  );
}

/** @param {Api.Call} call */
const caveats = (call) => [
  call.abstainReason && `RIMBA had little evidence, which the reef marks with ?: ${call.abstainReason}`,
  call.routine &&
    "The sender is routine: it made 10 or more large transfers in the day before. Such wallets tend to move again.",
  call.fromHistory && "The call was made from the chain's past, so the headline leaves it out.",
  call.late && !call.fromHistory && "The call was late, as after an outage, so the headline leaves it out.",
  call.origin === "ORIGIN_TRACKED" &&
    "A bot described this transfer. It was not seen on the chain, so it does not count in the sender's profile.",
  !call.historyComplete && "Called soon after a start or a gap, so the sender's pace may be wrong.",
  call.memoryState === "MEMORY_STATE_CACHED" && "The notes are those that Walrus returned earlier.",
  call.memoryState === "MEMORY_STATE_UNAVAILABLE" && "Walrus had not answered, so the call cites nothing.",
];

/** @param {Api.Transfer} transfer */
function parties(transfer) {
  const [payee, ...others] = payeesOf(transfer);
  const rest = others.length > 0 && ` and ${counted(others.length, "other")}`;
  return h("p", {}, "From ", partyLink(payerOf(transfer)), ...(payee ? [" to ", partyLink(payee), rest] : []));
}

/** The card, around its three parts that change. @param {Api.Call} call @param {{outcome: Node, outlook: Node, citations: Node}} parts */
export function callSections(call, { outcome, outlook, citations }) {
  const { transfer, labels } = call;
  const kind = dataKind(labels);
  const outsideHeadline = kind === "Headline data" && (call.late || call.origin !== "ORIGIN_SIGHTING");
  const size = h("h1", {}, amount(transfer), " ", h("small", {}, dollars(transfer.usdValue)));
  return [
    h("span", { class: "kind" }, outsideHeadline ? "Development data" : kind),
    h("div", { class: "portrait" }, drawing(transfer.coinType), h("div", {}, size, parties(transfer))),
    h("p", { class: "prose species" }, sentence(call.species)),
    h(
      "p",
      { class: "chance" },
      h("strong", {}, percent(call.probability)),
      ` chance that the sender moves again within ${counted(call.question.horizonMinutes, "minute")}`,
    ),
    outcome,
    outlook,
    h("h2", {}, "Reasons"),
    h("ul", { class: "reasons" }, ...call.reasons.map((reason) => h("li", {}, sentence(reason)))),
    call.reasons.length === 0 && aside("No one fact moved the forecast much."),
    ...caveats(call).map((caveat) => caveat && aside(caveat)),
    h("h2", {}, "The transfer"),
    transferFacts(transfer),
    h("h2", {}, "Beside the baselines"),
    h("ul", { class: "forecasts" }, ...call.forecasts.map(forecastItem)),
    h("h2", {}, "Cited notes"),
    citations,
    h("h2", {}, "The call"),
    facts([
      ["Deadline", dateTime(call.deadline)],
      ["Source", `${labels.stream} stream, ${labels.memory} memory`],
      ["Model", call.modelVersion],
    ]),
  ];
}
