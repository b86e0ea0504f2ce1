// Loads a view's data, and loads it again when it is due or after a failure, one request at a time.

import { Refusal, explain } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { h, setText } from "../dom.js";

const RETRY_MS = 5_000;

/**
 * @param {() => Promise<void>} load
 * @param {() => number} [every] milliseconds from the end of one load to the next
 */
export function refresher(load, every = () => Infinity) {
  const problem = h("p", { class: "warning", role: "alert" });
  let due = 0;
  async function run() {
    due = Infinity;
    try {
      await load();
      setText(problem, "");
      due = Date.now() + every();
    } catch (error) {
      setText(problem, explain(error));
      const final = error instanceof Refusal && ["INVALID_ARGUMENT", "NOT_FOUND"].includes(error.code);
      if (!final) due = Date.now() + RETRY_MS;
    }
  }
  const update = () => void ((ledger.link === "connected" || ledger.streamRefused) && Date.now() >= due && run());
  return { problem, update, run };
}

/**
 * A list that holds one page at a time, however far back its reader goes.
 * @param {(pageToken: string) => Promise<string>} show draws a page and gives the next one's token
 * @param {() => number} [every] as for `refresher`
 */
export function pager(show, every) {
  let [token, next] = ["", ""];
  const newest = h("button", { disabled: "" }, "Newest");
  const older = h("button", { disabled: "" }, "Older");
  const { problem, update, run } = refresher(async () => {
    next = await show(token);
    newest.disabled = false;
    older.disabled = !next;
  }, every);
  /** @param {string} to */
  function turn(to) {
    token = to;
    void run().then(() => scrollTo(0, 0));
  }
  newest.onclick = () => turn("");
  older.onclick = () => turn(next);
  return { problem, update, buttons: h("div", { class: "actions" }, newest, older) };
}
