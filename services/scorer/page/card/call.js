// The parts of a card that never change: the call, and what it rested on.

import { dataKind } from "../data/ledger.js";
import { aside, facts, h } from "../dom.js";
import { FORECASTERS, forecasterName, inOrder } from "../forecasters.js";
import { amount, counted, dateTime, percent, questionOf, sentence, worth } from "../format.js";
import { drawing } from "../reef/creature.js";
import { ROLES_KEY, movementOf } from "../rounds/movement.js";
import { inferred, partyLink, partyWithRole, payeesOf, payerOf } from "../views/party.js";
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
  call.flood && "The sender made over 60 large transfers in the hour before. Such a flood is in no score.",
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
  const rest = others.length > 0 && ` and ${counted(others.length + transfer.payeesLeftOut, "other")}`;
  return h("p", {}, "From ", partyWithRole(payerOf(transfer)), ...(payee ? [" to ", partyWithRole(payee), rest] : []));
}

/** @param {Api.Transfer} transfer */
function movement(transfer) {
  const { name, about } = movementOf(transfer) ?? {};
  const holder = transfer.source ? [" It passes on money from ", partyLink(transfer.source), "."] : [];
  return (
    name && h("p", { class: "movement" }, h("strong", {}, `${name}. `), about, ...holder, " ", inferred("inferred"))
  );
}

/** @param {Api.Call} call */
function hubChance({ outlook }) {
  const chance = outlook.find(({ event }) => event === "EVENT_REACH_HUB");
  return (
    chance &&
    h(
      "p",
      { class: "chance second" },
      h("strong", {}, percent(chance.probability)),
      ` chance that ${questionOf(chance)}`,
    )
  );
}

/** The card, around its parts that change. @param {Api.Call} call @param {{outcome: Node, outlook: Node, trace: Node, citations: Node}} parts */
export function callSections(call, { outcome, outlook, trace, citations }) {
  const { transfer, labels } = call;
  const kind = dataKind(labels);
  const outsideHeadline = kind === "Headline data" && (call.late || call.origin !== "ORIGIN_SIGHTING");
  const size = h("h1", {}, amount(transfer), " ", h("small", {}, worth(transfer)));
  return [
    h("span", { class: "kind" }, outsideHeadline ? "Development data" : kind),
    h("div", { class: "portrait" }, drawing(transfer.coinType), h("div", {}, size, parties(transfer))),
    movement(transfer),
    h("p", { class: "prose species" }, sentence(call.species)),
    h(
      "p",
      { class: "chance" },
      h("strong", {}, percent(call.probability)),
      ` chance that the sender moves again within ${counted(call.question.horizonMinutes, "minute")}`,
    ),
    hubChance(call),
    outcome,
    outlook,
    trace,
    h("h2", {}, "Reasons"),
    h("ul", { class: "reasons" }, ...call.reasons.map((reason) => h("li", {}, sentence(reason)))),
    call.reasons.length === 0 && aside("No one fact moved the forecast much."),
    ...caveats(call).map((caveat) => caveat && aside(caveat)),
    h("h2", {}, "The transfer"),
    transferFacts(transfer),
    h("p", { class: "aside roles" }, ROLES_KEY),
    h("h2", {}, "Beside the baselines"),
    h("ul", { class: "forecasts" }, ...inOrder(call.forecasts).map(forecastItem)),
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
