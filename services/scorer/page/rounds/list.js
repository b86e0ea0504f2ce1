// A page of the rounds that pass a filter. The server gives the page, and the stream of calls keeps it current.

import { get, refusedField } from "../data/api.js";
import { isOpen, ledger } from "../data/ledger.js";
import { arrange, aside, h, isAimedAt, setText, table } from "../dom.js";
import { counted } from "../format.js";
import { saveQuery, withQuery } from "../place.js";
import { pager } from "../views/pager.js";
import { refresher } from "../views/refresh.js";
import { chosenFilters } from "./filters.js";
import { ROLES_KEY } from "./movement.js";
import { NEWEST, orderOf, sorted } from "./order.js";
import { HEADS, roundRow } from "./row.js";
import { passes } from "./share.js";
import { periodOf, sumOf } from "./sum.js";

const PAGE_SIZE = 100;
/** After this many new rounds the page is loaded again. Dropping old rows instead would leave a hole before "Older". */
const MOST_ARRIVALS = 50;
const RELOAD_MS = 3_000;
const TRACKED_EVERY_MS = 10_000;
const KEY =
  "A chance with ? rests on little evidence. A routine sender made 10 or more large transfers in the day before. " +
  "A flood is over 60 in an hour. " +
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

/** Names the filter that the server refused, and offers to drop it alone. @param {unknown} error @param {URLSearchParams} query */
function refusal(error, query) {
  const wrong = chosenFilters(query).find(({ fields = {} }) => refusedField(error) in fields);
  const rest = new URLSearchParams(wrong ? [...query].filter(([key]) => key !== wrong.key) : []);
  return [
    `This server cannot use ${wrong ? `that value of “${wrong.label}”` : "one of these filters, or has no such page"}.`,
    h("a", { href: withQuery(rest) }, wrong ? "Remove that filter" : "Clear the filters"),
  ];
}

/**
 * @param {URLSearchParams} query gives the page, its size and its order
 * @param {() => import("./share.js").Request} filter
 * @param {(warning: string) => string} whyEmpty is given the server's warning of a name or kind that nobody has
 */
export function roundList(query, filter, whyEmpty) {
  /** @type {Map<string, Api.Round>} */
  let rounds = new Map();
  /** @type {Map<string, ReturnType<typeof roundRow>>} */
  let rows = new Map();
  /** `floor` is the rank at which later pages begin. */
  let [next, floor, arrivals, warning] = ["", 0, 0, ""];
  /** The window that the page was loaded beside. A later one may be another ledger's, and the two must not mix. */
  let loads = 0;
  const [body, empty, pages] = [h("tbody"), h("p", { class: "empty" }), pager(query)];
  const [extent, waiting, pause] = [aside(), h("small"), h("button")];
  const total = h("p", { class: "total" });
  const grid = table("Rounds", HEADS, body);
  const bar = h(
    "div",
    { class: "list-bar" },
    h("div", {}, total, extent),
    h("div", { class: "actions" }, waiting, pause),
  );
  const content = h("div", { class: "stack rounds" }, bar, grid, empty, pages.element, aside(ROLES_KEY), aside(KEY));
  const serverOrder = () => (orderOf(query).onServer ? orderOf(query) : NEWEST);

  // The stream has no tracked rounds, so a list that takes them is asked for again.
  const hasOpenTracked = () => [...rounds.values()].some((one) => isOpen(one) && one.call.origin === "ORIGIN_TRACKED");
  const page = refresher({
    what: "the rounds",
    content,
    load() {
      const [pageSize, pageToken] = [query.get("rows") ?? String(PAGE_SIZE), query.get("page") ?? ""];
      return get("rounds", { ...filter(), pageSize, pageToken, order: serverOrder().onServer ?? "" });
    },
    show(answer) {
      loads = Math.max(1, ledger.loads);
      rounds = new Map(answer.rounds.map((round) => [round.call.roundId, round]));
      [next, arrivals, warning] = [answer.nextPageToken, 0, answer.warning];
      const last = answer.rounds.at(-1);
      floor = next && last ? serverOrder().rank(last.call, filter()) : -Infinity;
      pages.show(next);
      draw();
    },
    every() {
      if (isHeld()) return Infinity;
      if (arrivals >= MOST_ARRIVALS || hasOpenTracked()) return RELOAD_MS;
      return filter().includeTracked ? TRACKED_EVERY_MS : Infinity;
    },
    refused: (error) => refusal(error, query),
  });

  /** Rows stay under an open card too, so that closing it returns to the same row. */
  const isHeld = () =>
    query.has("paused") || isAimedAt(body) || (rows.size > 0 && Boolean(document.querySelector("#card[open]")));

  /** Takes outcomes and new calls from the stream, and gives the rounds that pass now. */
  function follow() {
    const [request, { rank }] = [filter(), serverOrder()];
    for (const [id, round] of loads === ledger.loads ? ledger.rounds : []) {
      if (rounds.has(id)) {
        if (!isOpen(round)) rounds.set(id, round);
      } else if (arrivals < MOST_ARRIVALS && !query.has("page") && rank(round.call, request) > floor) {
        if (!passes(request, round)) continue;
        rounds.set(id, round);
        arrivals += 1;
      }
    }
    return [...rounds.values()].filter(({ state }) => !request.state || state === request.state);
  }

  function draw() {
    const [passing, request] = [follow(), filter()];
    if (!isHeld() || (rows.size === 0 && !extent.textContent)) {
      const calls = sorted(passing, orderOf(query), request);
      rows = new Map(calls.map((call) => [call.roundId, rows.get(call.roundId) ?? roundRow(call, request)]));
      arrange(
        body,
        [...rows.values()].map(({ element }) => element),
      );
      // A tracked round's transfer is one that a bot made up.
      const seen = calls.filter(({ origin }) => origin !== "ORIGIN_TRACKED");
      const shares = seen.flatMap(({ roundId }) => rows.get(roundId)?.share ?? []);
      const label = next || query.has("page") ? "This page" : "Total";
      const note = seen.length < calls.length ? ", without tracked rounds" : "";
      setText(total, seen.length > 0 ? `${label}: ${sumOf(shares)}${note}` : "");
    }
    for (const [id, row] of rows) {
      const round = rounds.get(id) ?? ledger.rounds.get(id);
      if (round) row.update(round);
    }
    const unshown = passing.filter(({ call }) => !rows.has(call.roundId)).length;
    // A full list takes no more arrivals, so it cannot count what it misses.
    const isFull = arrivals >= MOST_ARRIVALS;
    setText(waiting, unshown > 0 ? `${unshown}${isFull ? "+" : ""} new waiting` : "");
    setText(extent, `${periodOf(request)}: ${counted(rows.size, "round")}. ${leftOut(unshown > 0 || isFull)}`);
    setText(pause, query.has("paused") ? "Resume" : "Pause");
    setText(empty, rows.size > 0 ? "" : whyEmpty(warning));
    grid.hidden = rows.size === 0;
  }

  /** @param {boolean} isBehind whether newer rounds wait for the list to move again */
  function leftOut(isBehind) {
    const [before, order] = [query.has("page") || isBehind, orderOf(query)];
    if (!next && !before) return "None is left out.";
    if (serverOrder() !== NEWEST) return "Others are left out.";
    const which = !next ? "Newer" : before ? "Newer and older" : "Older";
    return `${which} ones are left out${order.onServer ? "" : ", and the sort covers only this page"}.`;
  }

  pause.onclick = () => {
    if (query.has("paused")) query.delete("paused");
    else query.set("paused", "1");
    saveQuery(query);
    draw();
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
