// The question that RIMBA answers, as the reef and the table open with it.

import { newestCall } from "./data/ledger.js";
import { h, setText } from "./dom.js";
import { counted } from "./format.js";

export const NO_SIGHTINGS = "No sightings yet. The first large transfer will appear here by itself.";

/** @param {"creature" | "row"} item what stands for a sighting in this view */
export function introduction(item) {
  const question = h("h1");
  const about = `Each ${item} is a large transfer on Sui, with RIMBA's forecast of the chance that its sender makes another transfer in time. The chain grades it. `;
  const record = h("a", { href: "#/scorecard" }, "How good is RIMBA?");
  function update() {
    const horizon = newestCall()?.question.horizonMinutes;
    setText(question, `Will the sender move again${horizon ? ` within ${counted(horizon, "minute")}` : ""}?`);
  }
  return { element: h("div", { class: "introduction" }, question, h("p", {}, about, record)), update };
}
