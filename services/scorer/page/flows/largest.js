// A period's largest transfers.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, isAimedAt, refill, table } from "../dom.js";
import { NO_SWEEPS, requestOf, tableLink } from "../rounds/filters.js";
import { HEADS, roundRow } from "../rounds/row.js";
import { refresher } from "../views/refresh.js";

const SHOWN = 5;

/** @param {() => import("./tables.js").Scope} scope */
export function largestTransfers(scope) {
  const [body, more] = [h("tbody"), h("a", {}, "See them all, largest first")];
  const content = h("div", { class: "stack rounds" }, table("Largest transfers", HEADS, body), more);
  const filters = () => ({ movement: NO_SWEEPS, ...scope() });
  const request = () => requestOf(new URLSearchParams(filters()));
  /** @type {{round: Api.Round, row: ReturnType<typeof roundRow>}[]} */
  let rows = [];
  const largest = refresher({
    what: "the largest transfers",
    content,
    load: () => get("rounds", { ...request(), order: "ORDER_DOLLARS", pageSize: String(SHOWN) }),
    show({ rounds }) {
      const kept = new Map(rows.map(({ round, row }) => [round.call.roundId, row]));
      rows = rounds.map((round) => ({ round, row: kept.get(round.call.roundId) ?? roundRow(round.call, request()) }));
      refill(body, ...rows.map(({ row }) => row.element));
      more.href = tableLink({ ...filters(), sort: "dollars" });
    },
  });
  function update() {
    if (!isAimedAt(body)) largest.update();
    for (const { round, row } of rows) row.update(ledger.rounds.get(round.call.roundId) ?? round);
  }
  const about = aside("Of any wallets, with no sweeps or internal moves.");
  const element = h(
    "section",
    { class: "panel stack" },
    h("h2", {}, "Largest transfers"),
    about,
    largest.status,
    content,
  );
  return { element, update, expire: largest.expire };
}
