// What the page knows of the ledger: its status, and a bounded window of its newest rounds.

import { ChainClock } from "./clock.js";

export const KEPT_ROUNDS = 150;
export const PENDING = "ROUND_STATE_PENDING";

/** @param {Api.Round} round */
export const isOpen = (round) => round.state === PENDING;

export const ledger = {
  /** @type {Map<string, Api.Round>} Oldest call first. */
  rounds: new Map(),
  /** @type {Api.Status | undefined} */
  status: undefined,
  /** The server's wall clock minus the browser's, in milliseconds. */
  skew: 0,
  /** @type {"connecting" | "connected" | "reconnecting" | "locked"} */
  link: "connecting",
  /** Why the link is down. */
  trouble: "",
  /** The server answers, but has no stream to spare for this viewer. */
  streamRefused: false,
  /** Counts the times that the window was loaded afresh, perhaps from another ledger. */
  loads: 0,
  clock: new ChainClock(),
};

/** @param {Api.Round} round */
export function keep(round) {
  const { rounds } = ledger;
  const known = rounds.get(round.call.roundId);
  // The stream may repeat a call whose outcome a list has already given.
  if (known && !isOpen(known)) return;
  rounds.set(round.call.roundId, round);
  if (rounds.size <= KEPT_ROUNDS) return;
  // Open rounds are dropped last, but the newer half stays, so that an outcome is there to be seen.
  const older = [...rounds.values()].slice(0, KEPT_ROUNDS / 2);
  rounds.delete((older.find((one) => !isOpen(one)) ?? older[0]).call.roundId);
}

/** @param {Api.Round[]} rounds */
export function replaceRounds(rounds) {
  ledger.rounds.clear();
  rounds.toSorted((a, b) => Number(a.call.transfer.checkpoint) - Number(b.call.transfer.checkpoint)).forEach(keep);
  ledger.loads += 1;
}

/** @param {Api.Status} status */
export function setStatus(status) {
  ledger.status = status;
  ledger.skew = Date.parse(status.serverTime) - Date.now();
  ledger.clock.observe(status.chain);
}

/** Which data rounds with these labels are. @param {Api.Labels} labels */
export function dataKind({ stream, memory }) {
  const headline = ledger.status?.headlineLabels;
  if (stream === "simulated") return "Simulated data";
  if (stream === "replay") return "Replayed data";
  return stream === headline?.stream && memory === headline.memory ? "Headline data" : "Development data";
}
