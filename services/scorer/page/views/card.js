// One round: its call, what the call rested on, and its outcome.

import { get } from "../data/api.js";
import { dataKind, isOpen, ledger } from "../data/ledger.js";
import { aside, fill, h, setText } from "../dom.js";
import { amount, count, dateTime, linkTo, minutes, percent, sentence, short, stateOf } from "../format.js";
import { drawing } from "../reef/creature.js";
import { noteLink } from "./notebook.js";
import { refresher } from "./refresh.js";

/** Tracked rounds and those outside the window are not followed, so an open one is asked for again. */
const ASK_AGAIN_MS = 5_000;

/** @param {string} id @returns {import("../main.js").View} */
export function cardView(id) {
  /** @type {Api.Round | undefined} */
  let round;
  const [body, outcome, countdown] = [h("div"), h("div", { class: "verdict", role: "status" }), h("strong")];
  const elapsed = h("progress", { "aria-label": "Time passed" });
  countdown.setAttribute("aria-live", "off");

  /** @param {Api.Round} next */
  function show(next) {
    if (round && (!isOpen(round) || isOpen(next))) return;
    round = next;
    outcome.dataset.state = stateOf(next);
    if (isOpen(next)) fill(outcome, h("p", {}, countdown, " left on the chain's clock"), elapsed);
    else fill(outcome, ...resolution(next));
  }
  const { problem, update: ask } = refresher(
    async () => {
      const answer = (await get("round", { roundId: id })).round;
      if (!round) fill(body, ...call(answer.call, outcome, await citedNotes(answer.call)));
      show(answer);
    },
    () => (round && isOpen(round) ? ASK_AGAIN_MS : Infinity),
  );
  function update() {
    ask();
    if (!round || !isOpen(round)) return;
    const left = Date.parse(round.call.deadline) - ledger.clock.now();
    setText(countdown, minutes(left));
    elapsed.value = 1 - left / (round.call.question.horizonMinutes * 60_000);
    show(ledger.rounds.get(id) ?? round);
  }
  return { element: h("article", {}, problem, body), update };
}

/** @param {Api.Call} call */
async function citedNotes({ citations }) {
  if (citations.length === 0) return [];
  const noteIds = citations.slice(0, 100).map(({ noteId }) => noteId);
  return (await get("notes", { noteIds: noteIds.join(",") })).notes;
}

/** @param {string} digest */
function transaction(digest) {
  const explorer = ledger.clock.isLive ? (ledger.status?.explorerUrl ?? "") : "";
  if (!explorer.startsWith("https://")) return h("span", { class: "id" }, digest);
  const href = explorer.replace("{digest}", encodeURIComponent(digest));
  return h("a", { class: "id", href, target: "_blank", rel: "noreferrer" }, digest);
}

/** @param {Api.Round} round */
function resolution(round) {
  const { checkpoint = "0", checkpointTime = "", transactionDigest = "" } = round.resolution ?? {};
  const after = minutes(Date.parse(checkpointTime) - Date.parse(round.call.transfer.checkpointTime));
  /** @type {Record<string, string>} */
  const words = {
    yes: `The sender moved again after ${after}, in checkpoint ${count(checkpoint)}.`,
    no: `The sender had not moved by the deadline, as of checkpoint ${count(checkpoint)}.`,
    void: `Checkpoints were lost from ${count(checkpoint)}, so this round is not scored.`,
  };
  const state = stateOf(round);
  return [
    h("p", {}, h("strong", {}, state.toUpperCase()), " ", words[state]),
    transactionDigest && h("p", {}, transaction(transactionDigest)),
  ];
}

/** @param {Api.Forecast} forecast */
function forecastItem({ forecaster, probability, abstainReason }) {
  const bar = h("progress", { value: String(probability), "aria-hidden": "true" });
  const abstained = abstainReason && h("small", {}, `Abstained: ${abstainReason}`);
  return h("li", { "data-forecaster": forecaster }, h("span", {}, forecaster), bar, percent(probability), abstained);
}

/** @param {Api.Call} call @param {Node} outcome @param {Api.Note[]} notes */
function call(call, outcome, notes) {
  const { transfer, labels, citations } = call;
  const cited = citations.map(({ noteId, tally, distance, weight }) => {
    const vote = ` ${tally.yes} of ${tally.total} moved · distance ${distance.toFixed(2)} · weight ${weight.toFixed(2)}`;
    return h("li", {}, noteLink(noteId), vote, aside(notes.find((note) => note.noteId === noteId)?.text ?? ""));
  });
  const caveats = [
    call.abstainReason && `RIMBA abstained: ${call.abstainReason}`,
    call.late && "The call was late, so the headline leaves it out.",
    call.origin === "ORIGIN_TRACKED" && "A bot described this transfer. It was not seen on the chain.",
    !call.historyComplete && "Called soon after a start or a gap, so the sender's pace may be wrong.",
    call.memoryState === "MEMORY_STATE_CACHED" && "The notes are those that Walrus returned earlier.",
    call.memoryState === "MEMORY_STATE_UNAVAILABLE" && "Walrus had not answered, so the call cites nothing.",
  ];
  /** @type {[string, Node | string][]} */
  const facts = [
    ["Amount", `${transfer.amount} ${transfer.symbol}`],
    ["Sender", h("a", { class: "id", href: linkTo("wallet", transfer.sender) }, short(transfer.sender))],
    ["Recipients", count(transfer.recipients.length)],
    ["Seen", `${dateTime(transfer.checkpointTime)}, checkpoint ${count(transfer.checkpoint)}`],
    ["Deadline", dateTime(call.deadline)],
    ["Transaction", transfer.transactionDigest ? transaction(transfer.transactionDigest) : "none"],
    ["Labels", `${labels.stream} stream, ${labels.memory} memory`],
    ["Model", call.modelVersion],
  ];
  const kind = dataKind(labels);
  const outsideHeadline = kind === "Headline data" && (call.late || call.origin !== "ORIGIN_SIGHTING");
  return [
    h("span", { class: "kind" }, outsideHeadline ? "Development data" : kind),
    h("div", { class: "portrait" }, drawing(transfer.coinType), h("h1", {}, amount(transfer))),
    h("p", { class: "prose species" }, sentence(call.species)),
    h(
      "p",
      { class: "chance" },
      h("strong", {}, percent(call.probability)),
      ` that the sender moves again within ${call.question.horizonMinutes} min`,
    ),
    outcome,
    h("h2", {}, "Beside the baselines"),
    h("ul", { class: "forecasts" }, ...call.forecasts.map(forecastItem)),
    call.reasons.length > 0 && h("h2", {}, "Reasons"),
    h("ul", { class: "reasons" }, ...call.reasons.map((reason) => h("li", {}, sentence(reason)))),
    ...caveats.map((caveat) => caveat && aside(caveat)),
    h("h2", {}, "Cited notes"),
    cited.length > 0 ? h("ul", { class: "citations" }, ...cited) : aside("The memory cited no note."),
    h("h2", {}, "The transfer"),
    h("dl", {}, ...facts.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)])),
  ];
}
