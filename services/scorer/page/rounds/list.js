// A page of the rounds that pass a filter. The server gives the page, and the stream of calls keeps it current.

import { get } from "../data/api.js";
import { isOpen, ledger } from "../data/ledger.js";
import { arrange, aside, h, isAimedAt, setText, table } from "../dom.js";
import { counted } from "../format.js";
import { withQuery } from "../place.js";
import { pager } from "../views/pager.js";
import { refresher } from "../views/refresh.js";
import { sorted } from "./order.js";
import { HEADS, roundRow } from "./row.js";

const PAGE_SIZE = 100;
/** After this many new rounds the page is loaded again. Dropping old rows instead would leave a hole before "Older". */
const MOST_ARRIVALS = 50;
const RELOAD_MS = 3_000;
const KEY =
  "A chance with ? rests on little evidence. A routine sender made 10 or more large transfers in the day before. " +
  "A late call was made after an outage or from history. A void round lost checkpoints, and is not scored.";

/** @type {import("../views/controls.js").Control} */
export const SIZE = {
  key: "rows",
  label: "Rows",
  options: () => [
    ["", String(PAGE_SIZE)],
    ["300", "300"],
    ["1000", "1,000"],
  ],
};

/**
 * @param {URLSearchParams} query gives the page, its size and its order
 * @param {() => import("./filters.js").Filter} filter
 * @param {() => string} whyEmpty
 */
export function roundList(query, filter, whyEmpty) {
  /** @type {Map<string, Api.Round>} */
  let rounds = new Map();
  /** @type {Map<string, ReturnType<typeof roundRow>>} */
  let rows = new Map();
  /** `floor` is the checkpoint at which older pages begin. */
  let [next, floor, arrivals, paused] = ["", 0, 0, false];
  const [body, empty, pages] = [h("tbody"), h("p", { class: "empty" }), pager(query)];
  const [extent, waiting, pause] = [aside(), h("small"), h("button", {}, "Pause")];
  const grid = table("Rounds", HEADS, body);
  const bar = h("div", { class: "list-bar" }, extent, h("div", { class: "actions" }, waiting, pause));
  const content = h("div", { class: "stack rounds" }, bar, grid, empty, pages.element, aside(KEY));

  // The stream has no tracked rounds, so an open one is asked for again.
  const hasOpenTracked = () => [...rounds.values()].some((one) => isOpen(one) && one.call.origin === "ORIGIN_TRACKED");
  const page = refresher({
    what: "the rounds",
    content,
    load() {
      const [pageSize, pageToken] = [query.get("rows") ?? String(PAGE_SIZE), query.get("page") ?? ""];
      return get("rounds", { ...filter().request, pageSize, pageToken });
    },
    show(answer) {
      rounds = new Map(answer.rounds.map((round) => [round.call.roundId, round]));
      [next, arrivals] = [answer.nextPageToken, 0];
      floor = next ? Number(answer.rounds.at(-1)?.call.transfer.checkpoint ?? 0) : 0;
      pages.show(next);
      draw();
    },
    every: () => (!isHeld() && (arrivals >= MOST_ARRIVALS || hasOpenTracked()) ? RELOAD_MS : Infinity),
    refused: () => [
      "This server cannot use one of these filters, or has no such page.",
      h("a", { href: withQuery(new URLSearchParams()) }, "Clear the filters"),
    ],
  });

  /** Rows stay under an open card too, so that closing it returns to the same row. */
  const isHeld = () => paused || isAimedAt(body) || (rows.size > 0 && Boolean(document.querySelector("#card[open]")));

  /** Takes outcomes and new calls from the stream, and gives the rounds that pass now. */
  function follow() {
    const { passes } = filter();
    for (const [id, round] of ledger.rounds) {
      if (rounds.has(id)) {
        if (!isOpen(round)) rounds.set(id, round);
      } else if (arrivals < MOST_ARRIVALS && !query.has("page") && Number(round.call.transfer.checkpoint) > floor) {
        if (!passes(round)) continue;
        rounds.set(id, round);
        arrivals += 1;
      }
    }
    return [...rounds.values()].filter(passes);
  }

  function draw() {
    const passing = follow();
    if (!isHeld() || (rows.size === 0 && !extent.textContent)) {
      const calls = sorted(passing, query.get("sort")).map(({ call }) => call);
      rows = new Map(calls.map((call) => [call.roundId, rows.get(call.roundId) ?? roundRow(call)]));
      arrange(
        body,
        [...rows.values()].map(({ element }) => element),
      );
      setText(extent, describeExtent());
    }
    for (const [id, row] of rows) {
      const round = rounds.get(id) ?? ledger.rounds.get(id);
      if (round) row.update(round);
    }
    const unshown = passing.filter(({ call }) => !rows.has(call.roundId)).length;
    setText(waiting, unshown > 0 ? `${unshown}${arrivals >= MOST_ARRIVALS ? "+" : ""} new waiting` : "");
    setText(empty, rows.size > 0 ? "" : whyEmpty());
    grid.hidden = rows.size === 0;
  }

  function describeExtent() {
    const shown = counted(rows.size, "round");
    if (!next && !query.has("page")) return `${shown}. None is left out.`;
    const which = !next ? "Newer" : query.has("page") ? "Newer and older" : "Older";
    return `${shown}. ${which} ones are left out${query.has("sort") ? ", and the sort covers only this page" : ""}.`;
  }

  pause.onclick = () => {
    paused = !paused;
    setText(pause, paused ? "Resume" : "Pause");
  };

  /** Call it when the filter or the query has changed. */
  function restart() {
    rows.clear();
    setText(extent, "");
    page.restart();
  }

  function update() {
    page.update();
    if (!content.hidden) draw();
  }
  return { element: h("div", { class: "stack" }, page.status, content), update, restart };
}
