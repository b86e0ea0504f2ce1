// The strip above every view: which data this is, how far behind it is, and where its gaps are.

import { dataKind, ledger } from "./data/ledger.js";
import { byId, fill, h, setText } from "./dom.js";
import { count, dateTime, span } from "./format.js";

/** @type {Api.Status | undefined} */
let shown;

export function updateBanner() {
  const { status, link, clock } = ledger;
  const state = link === "connected" && clock.chain?.stale ? "stale" : link;
  byId("link").dataset.state = state;
  const words = {
    connecting: "Connecting",
    connected: "Connected",
    reconnecting: ledger.streamRefused ? "Not live: the server is busy" : "Reconnecting",
    locked: "Needs a key",
  };
  setText(byId("link"), state === "stale" ? "Stale" : words[state]);
  if (!status) return;
  setText(byId("lag"), lag());
  if (status === shown) return;
  shown = status;

  const labels = { stream: status.chain.stream, memory: "", ...status.currentLabels };
  setText(byId("kind"), labels.stream ? dataKind(labels) : "No data yet");
  setText(byId("labels"), labels.memory && `${labels.stream} stream, ${labels.memory} memory`);
  const { gapCount, gaps } = status;
  setText(byId("gap-count"), gapCount === 0 ? "No gaps" : gapCount === 1 ? "1 gap" : `${count(gapCount)} gaps`);
  byId("gap-count").classList.toggle("warning", gapCount > 0);
  const about = "A gap is a run of checkpoints that could not be read. The rounds open at the time are void.";
  fill(
    byId("gap-list"),
    h("p", {}, about, gapCount > gaps.length && ` These are the newest ${gaps.length}.`),
    ...gaps.map((gap) => {
      const range = h("strong", {}, `${count(gap.firstCheckpoint)} to ${count(gap.lastCheckpoint)}`);
      return h("p", {}, range, `, after ${dateTime(gap.startTime)}: ${gap.reason}`);
    }),
  );
}

function lag() {
  const { clock, link, skew } = ledger;
  const time = clock.chain?.checkpointTime;
  if (!time) return "No checkpoint yet";
  const checkpoint = `Checkpoint ${count(clock.chain?.checkpoint ?? 0)}`;
  // Such a chain's time says nothing of the wall clock's, so its lag is the age of the news.
  if (!clock.isLive) {
    const speed = clock.speed >= 1.5 ? ` · clock at ${count(Number(clock.speed.toPrecision(2)))}×` : "";
    return `${checkpoint}, heard ${span(Date.now() - clock.heardAt)} ago${speed}`;
  }
  const asOf = link === "connected" ? clock.heardAt : Date.now();
  return `${checkpoint}, ${span(asOf + skew - Date.parse(time))} behind the chain`;
}
