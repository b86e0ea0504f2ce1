// What the page knows of the ledger: its status, and a bounded window of its newest rounds.

import { ChainClock } from "./clock.js";

const KEPT_ROUNDS = 300;
const FLOOD_SPAN_MS = 3_600_000;
export const PENDING = "ROUND_STATE_PENDING";

/** @param {{state: string}} round a round, or one chance of its outlook */
export const isOpen = (round) => round.state === PENDING;

export const ledger = {
  /** @type {Map<string, Api.Round>} In the order that the page learned of them. */
  rounds: new Map(),
  /** More rounds are open than `rounds` holds. */
  openLeftOut: false,
  /** @type {Api.Status | undefined} */
  status: undefined,
  /** The server's wall clock minus the browser's, in milliseconds. */
  skew: 0,
  /** @type {"connecting" | "connected" | "reconnecting" | "locked"} */
  link: "connecting",
  /** Counts the streams that were opened. What was loaded before the last one may be out of date. */
  connections: 0,
  /** The server answers, but has no stream to spare for this viewer. */
  streamRefused: false,
  /** Counts the times that the window was loaded afresh, perhaps from another ledger. */
  loads: 0,
  clock: new ChainClock(),
};

/** The stream does not say which rounds led up to a flood. @param {Api.Call} flood */
function markLeadUp(flood) {
  const { sender, checkpointTime } = flood.transfer;
  if (flood.origin !== "ORIGIN_SIGHTING") return;
  for (const round of ledger.rounds.values()) {
    const { transfer, origin } = round.call;
    if (transfer.sender !== sender || origin !== flood.origin || round.call.flood) continue;
    const before = Date.parse(checkpointTime) - Date.parse(transfer.checkpointTime);
    if (before >= 0 && before <= FLOOD_SPAN_MS) round.ledToFlood = true;
  }
}

/** @param {Api.Round} round */
export function keep(round) {
  const { rounds } = ledger;
  const known = rounds.get(round.call.roundId);
  // The stream may repeat a call whose outcome a list has already given.
  if (known && !isOpen(known)) return;
  rounds.set(round.call.roundId, known?.ledToFlood ? { ...round, ledToFlood: true } : round);
  if (round.call.flood && !known) markLeadUp(round.call);
  if (rounds.size <= KEPT_ROUNDS) return;
  // Open rounds are dropped last, but the newer half stays, so that an outcome is there to be seen.
  const older = [...rounds.values()].slice(0, KEPT_ROUNDS / 2);
  const dropped = older.find((one) => !isOpen(one)) ?? older[0];
  rounds.delete(dropped.call.roundId);
  ledger.openLeftOut ||= isOpen(dropped);
}

/** @param {Api.Round[]} rounds @param {boolean} openLeftOut */
export function replaceRounds(rounds, openLeftOut) {
  ledger.rounds.clear();
  ledger.openLeftOut = openLeftOut;
  rounds.toSorted((a, b) => Number(a.call.transfer.checkpoint) - Number(b.call.transfer.checkpoint)).forEach(keep);
  ledger.loads += 1;
}

/** @param {Api.Status} status */
export function setStatus(status) {
  ledger.status = status;
  ledger.openLeftOut &&= status.openRounds > [...ledger.rounds.values()].filter(isOpen).length;
  ledger.skew = Date.parse(status.serverTime) - Date.now();
  ledger.clock.observe(status.chain);
}

/** The newest call that the page holds, whose question is the one being asked now. */
export function newestCall() {
  const calls = [...ledger.rounds.values()].map(({ call }) => call);
  return calls.sort((a, b) => Number(b.transfer.checkpoint) - Number(a.transfer.checkpoint)).at(0);
}

/** Which data rounds with these labels are. @param {Api.Labels} labels */
export function dataKind({ stream, memory }) {
  const headline = ledger.status?.headlineLabels;
  if (stream === "simulated") return "Simulated data";
  if (stream === "replay") return "Replayed data";
  return stream === headline?.stream && memory === headline.memory ? "Headline data" : "Development data";
}
