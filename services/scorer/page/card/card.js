// One round's card. It shows at once what the page knows, and follows the round until all of it is graded.

import { get, isFinal } from "../data/api.js";
import { isOpen, ledger } from "../data/ledger.js";
import { fill, h, setText } from "../dom.js";
import { amount } from "../format.js";
import { refresher } from "../views/refresh.js";
import { callSections } from "./call.js";
import { citationList } from "./citations.js";
import { outcomePanel } from "./outcome.js";
import { outlookChart } from "./outlook.js";
import { tracePicture } from "./trace.js";

/** The stream has neither tracked rounds nor the outlook's grades, so the round is asked for again. */
const askAgainMs = () => (ledger.clock.speed > 1.5 ? 1_000 : 5_000);

/** @param {string} id @returns {import("../main.js").View} */
export function cardView(id) {
  /** @type {{round: Api.Round, outlook: ReturnType<typeof outlookChart>, loaded: {update: () => void}[]} | undefined} */
  let shown;
  const [body, outcome] = [h("div"), outcomePanel()];
  const leadUp = h("p", { class: "aside" });

  /** @param {Api.Round} round */
  function show(round) {
    if (!shown) {
      const [outlook, citations] = [outlookChart(round.call.outlook), citationList(round.call.citations)];
      const trace = tracePicture(round.call);
      const parts = {
        outcome: h("div", {}, outcome.element, leadUp),
        trace: trace.element,
        outlook: outlook.element,
        citations: citations.element,
      };
      fill(body, ...callSections(round.call, parts));
      shown = { round, outlook, loaded: [trace, citations] };
    }
    if (isOpen(shown.round)) shown.round = round;
    // The stream's copy of the round may not say so.
    if (round.ledToFlood) setText(leadUp, "The sender began a flood within the hour, so this round is in no score.");
    shown.outlook.grade(round.outlook);
    outcome.show(shown.round);
  }

  /** The server may now hold another ledger, which lacks the round. @param {unknown} error @returns {never} */
  function forget(error) {
    if (isFinal(error)) {
      shown = undefined;
      fill(body);
      fill(leadUp);
      outcome.clear();
    }
    throw error;
  }

  const answer = refresher({
    what: "the latest on this round",
    load: () => get("round", { roundId: id }).catch(forget),
    // An answer may come after the reader has moved on to another card.
    show: ({ round }) => element.isConnected && show(round),
    every: () => (shown && (isOpen(shown.round) || !shown.outlook.isGraded()) ? askAgainMs() : Infinity),
    refused: () => [
      "This server has no such round. The link may be mistyped, or from another server.",
      h("a", { href: "#/table" }, "See the newest rounds"),
    ],
  });
  const element = h("article", {}, answer.status, body);

  function update() {
    answer.update();
    const round = ledger.rounds.get(id) ?? shown?.round;
    if (round) show(round);
    shown?.loaded.forEach((part) => part.update());
  }
  return { element, title: () => (shown ? `Round of ${amount(shown.round.call.transfer)}` : "Round"), update };
}
