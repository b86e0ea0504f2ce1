// The points of Brier over time.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";

/** @typedef {import("./charts.js").Period} Period */

const HOUR = 3_600_000;
export const MOST_DAYS = 60;
const MOST_HOURS = 12;

/** @param {Api.ScoreRow[]} rows @returns {Period[]} */
export function byDay(rows) {
  const daily = rows.filter((row) => row.day && row.subset === "all");
  const days = [...new Set(daily.map((row) => row.day))].sort().slice(-MOST_DAYS);
  return days.map((day) => ({ time: Date.parse(day), rows: daily.filter((row) => row.day === day) }));
}

/** A young ledger has too few days for a line, so its last hours are scored one by one. */
export class Hours {
  /** @type {Map<number, Api.ScoreRow[]>} Hours that are over and have no open round, and so cannot change. */
  #settled = new Map();

  /** @param {number} scored the ledger's N, at which the search back can stop */
  async load(scored) {
    const newest = Math.floor(ledger.clock.now() / HOUR) * HOUR;
    const oldest = newest - (MOST_HOURS - 1) * HOUR;
    this.#settled = new Map([...this.#settled].filter(([time]) => time >= oldest));
    /** @type {Period[]} */
    const periods = [];
    for (let time = newest; time >= oldest && scored > 0; time -= HOUR) {
      const rows = this.#settled.get(time) ?? (await this.#score(time, time < newest));
      if (rows.length > 0) periods.unshift({ time, rows });
      scored -= rows[0]?.rounds ?? 0;
    }
    return periods;
  }

  /** @param {number} time @param {boolean} over */
  async #score(time, over) {
    const [startTime, endTime] = [time, time + HOUR].map((edge) => new Date(edge).toISOString());
    const scorecard = await get("scorecard", { startTime, endTime });
    const rows = scorecard.rows.filter((row) => !row.day && row.subset === "all");
    if (over && scorecard.counts.pending === 0) this.#settled.set(time, rows);
    return rows;
  }
}
