// Loads a part of a view and keeps it fresh. It says when the part is loading, has failed, or waits for the server.

import { explain, isFinal } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { fill, h } from "../dom.js";

const RETRY_MS = 5_000;

/**
 * @template T
 * @param {object} part
 * @param {string} part.what its name in a sentence, such as "the notes"
 * @param {() => Promise<T>} part.load
 * @param {(answer: T) => void} part.show is given only the answer to the newest request
 * @param {HTMLElement} [part.content] is hidden while there is no answer to show in it
 * @param {() => number} [part.every] milliseconds from the end of one load to the next
 * @param {(error: unknown) => import("../dom.js").Child[]} [part.refused] says that the request is wrong, and gives a way back
 */
export function refresher({ what, load, show, content, every = () => Infinity, refused }) {
  const status = h("p", { class: "status", role: "status" });
  const retry = h("button", {}, "Try again");
  /** @type {{error: unknown} | undefined} */
  let failure;
  let [loaded, busy, stale] = [false, false, true];
  let [requests, endedAt, connections] = [0, 0, 0];

  async function run() {
    const request = (requests += 1);
    [busy, stale, connections] = [true, false, Math.max(1, ledger.connections)];
    try {
      const answer = await load();
      if (request !== requests) return;
      [loaded, failure] = [true, undefined];
      if (content) content.hidden = false;
      show(answer);
    } catch (error) {
      if (request !== requests) return;
      failure = { error };
      loaded &&= !isFinal(error);
    }
    [busy, endedAt] = [false, Date.now()];
    describe();
  }

  /** @returns {[string, ...import("../dom.js").Child[]]} the state's name, and its words */
  function state() {
    if (failure && isFinal(failure.error))
      return ["refused", ...(refused?.(failure.error) ?? [explain(failure.error)])];
    // Once something is shown, the notice at the top is enough to say that it is out of date.
    if (ledger.link === "locked") return loaded ? ["ready"] : ["locked", `Enter a key to see ${what}.`];
    if (ledger.link === "reconnecting" && !ledger.streamRefused) {
      return loaded ? ["ready"] : ["offline", `Waiting for the server, to load ${what}.`];
    }
    if (failure)
      return ["failed", `Could not ${loaded ? "refresh" : "load"} ${what}. ${explain(failure.error)}`, retry];
    return loaded ? ["ready"] : ["loading", `Loading ${what}…`];
  }

  let described = "";
  function describe() {
    const [name, ...words] = state();
    if (content) content.hidden = !loaded;
    if (described === name + words[0]) return;
    described = name + words[0];
    status.dataset.status = name;
    status.toggleAttribute("data-loading", name === "loading");
    fill(status, ...words);
  }

  function update() {
    const wait = !failure ? every() : isFinal(failure.error) ? Infinity : RETRY_MS;
    const due = stale || connections < ledger.connections || Date.now() >= endedAt + wait;
    if (due && !busy && ledger.status && ledger.link !== "locked") void run();
    describe();
  }

  /** Loads again soon, and shows the old answer until then. */
  const expire = () => void (stale = true);

  /** Drops the old answer and any on its way, because the reader has asked for something else. */
  function restart() {
    requests += 1;
    [loaded, busy, stale, failure] = [false, false, true, undefined];
    update();
  }

  retry.onclick = expire;
  describe();
  return { status, update, expire, restart };
}
