// Keeps `ledger` current from /v1/calls. EventSource cannot send a key, so the events are read with fetch.

import { Refusal, get, refusalCode, request } from "./api.js";
import { PENDING, keep, ledger, replaceRounds, setStatus } from "./ledger.js";

/** Three missed heartbeats. */
const SILENCE_MS = 16_000;
const STATUS_EVERY_MS = 10_000;
const LONGEST_PAUSE_MS = 8_000;
/** Past this many missed events it is cheaper to list the newest rounds again. */
const MOST_REPLAYED = 300;
const NEWEST_ROUNDS = 40;
const MOST_OPEN_ROUNDS = 200;

/** Empty until the window is loaded. */
let cursor = "";
let pause = 0;

/** @param {() => Promise<void>} askForKey */
export async function followCalls(askForKey) {
  for (;;) {
    while (document.hidden) {
      await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    }
    const stop = new AbortController();
    document.addEventListener("visibilitychange", () => stop.abort(), { signal: stop.signal });
    try {
      setStatus(await get("status"));
      cursor ||= await loadWindow();
      await listen(stop);
    } catch (error) {
      const code = refusalCode(error);
      // Hiding the tab and meeting another ledger both end the stream, and neither is an outage.
      const expected = document.hidden || code === "OUT_OF_RANGE";
      ledger.link = code === "UNAUTHENTICATED" ? "locked" : expected ? "connecting" : "reconnecting";
      ledger.streamRefused = code === "RESOURCE_EXHAUSTED";
      if (code === "OUT_OF_RANGE") cursor = "";
      if (code === "UNAUTHENTICATED") {
        await askForKey();
        ledger.link = "connecting";
        pause = 0;
      }
    }
    stop.abort();
    pause = Math.min(pause * 2 || 500, LONGEST_PAUSE_MS);
    await new Promise((wake) => setTimeout(wake, pause * (0.5 + Math.random() / 2)));
  }
}

async function loadWindow() {
  const newest = await get("rounds", { pageSize: String(NEWEST_ROUNDS) });
  const open = await get("rounds", { pageSize: String(MOST_OPEN_ROUNDS), state: PENDING });
  replaceRounds([...open.rounds, ...newest.rounds], Boolean(open.nextPageToken));
  return newest.cursor;
}

/** Returns when the page has fallen too far behind to resume. @param {AbortController} stop */
async function listen(stop) {
  let [heardAt, replayed, first] = [Date.now(), 0, true];
  const askStatus = () => get("status").then(setStatus, () => stop.abort());
  const watchdog = setInterval(() => Date.now() - heardAt > SILENCE_MS && stop.abort(), 1_000);
  const poll = setInterval(askStatus, STATUS_EVERY_MS);
  try {
    for await (const event of events(await request("calls", { afterCursor: cursor }, stop.signal))) {
      heardAt = Date.now();
      ledger.link = "connected";
      ledger.streamRefused = false;
      if (first) ledger.connections += 1;
      first = false;
      ledger.clock.observe(event.chain);
      cursor = event.cursor;
      if (event.call) keep({ call: event.call, state: PENDING, outlook: [] });
      if (event.resolution) keep(event.resolution);
      if (event.heartbeat?.gap) void askStatus();
      if (event.replayed) replayed += 1;
      else pause = 0;
      if (replayed > MOST_REPLAYED) {
        cursor = "";
        return;
      }
    }
  } finally {
    clearInterval(watchdog);
    clearInterval(poll);
  }
}

/** @param {Response} response @returns {AsyncGenerator<Api.Event>} */
async function* events(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const piece = await reader?.read();
    if (!piece || piece.done) throw new Error("the stream of calls ended");
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const message = JSON.parse(line.slice("data:".length));
      if ("code" in message) throw new Refusal(message);
      yield message;
    }
  }
}
