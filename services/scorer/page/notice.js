// Says why the page is not live: an outage, a missing key, a stalled chain, or history that is still being read.

import { ledger } from "./data/ledger.js";
import { fill, h, setText } from "./dom.js";
import { count, dateTime } from "./format.js";
import { openKeyPrompt } from "./key.js";

function words() {
  const { link, streamRefused, clock } = ledger;
  if (link === "locked") return "This server shows its data only to those who have a key.";
  if (link === "reconnecting" && streamRefused)
    return "The server is too busy to send new calls. The page keeps trying.";
  if (link === "reconnecting") {
    const since = clock.heardAt ? " What you see may be out of date." : "";
    return `The server cannot be reached.${since} The page keeps trying.`;
  }
  if (clock.chain?.history) return "RIMBA is reading the chain's recent past. Live calls start when it is done.";
  if (link !== "connected" || !clock.chain?.stale || !clock.chain.checkpointTime) return "";
  return `RIMBA has no checkpoint after ${dateTime(clock.chain.checkpointTime)}, so calls and outcomes are delayed.`;
}

/** Fills `element` with the notice, and gives the function that keeps it current. @param {HTMLElement} element */
export function notice(element) {
  const [text, read] = [h("span", { role: "status" }), h("span")];
  const bar = h("progress", { "aria-label": "History read" });
  const progress = h("span", { class: "actions" }, bar, read);
  const unlock = h("button", {}, "Enter a key");
  unlock.onclick = openKeyPrompt;
  fill(element, text, progress, unlock);
  return () => {
    const history = ledger.link === "connected" ? ledger.clock.chain?.history : undefined;
    setText(text, words());
    element.hidden = !text.textContent;
    unlock.hidden = ledger.link !== "locked";
    progress.hidden = !history;
    if (!history) return;
    bar.value = Number(history.read) / Math.max(1, Number(history.total));
    setText(read, `${count(history.read)} of ${count(history.total)} checkpoints`);
  };
}
