// The points of Brier over time.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";

/** @typedef {{time: number, rows: Api.ScoreRow[]}} Period Its start in milliseconds, and each forecaster's row. */

const HOUR = 3_600_000;
export const MOST_DAYS = 60;
const MOST_HOURS = 12;

/** @param {Api.ScoreRow[]} rows @returns {Period[]} */
export function byDay(rows, subset = "all") {
  const daily = rows.filter((row) => row.day && row.subset === subset);
  const days = [...new Set(daily.map((row) => row.day))].sort().slice(-MOST_DAYS);
  return days.map((day) => ({ time: Date.parse(day), rows: daily.filter((row) => row.day === day) }));
}

/** The time that the periods span, in words. @param {Period[]} periods oldest first @param {"day" | "hour"} unit */
export function covered(periods, unit) {
  if (periods.length === 0) return "no round yet";
  const [first, last] = [periods[0].time, periods[periods.length - 1].time];
  const day = (/** @type {number} */ time) => new Date(time).toISOString().slice(0, 10);
  const hour = (/** @type {number} */ time) => `${day(time)} ${new Date(time).toISOString().slice(11, 16)}`;
  if (unit === "hour") return `${hour(first)} to ${hour(last + HOUR)} UTC`;
  return first === last ? day(first) : `${day(first)} to ${day(last)}`;
}

/** A young ledger has too few days for a line, so its last hours are scored one by one. */
export class Hours {
  /** @type {Map<number, Api.ScoreRow[]>} Hours that are over and have no open round, and so cannot change. */
  #settled = new Map();

  #loads = ledger.loads;

  /** @param {Record<string, string>} question the request's fields that pick what is scored @param {string} subset */
  constructor(question, subset) {
    this.question = question;
    this.subset = subset;
  }

  /** @param {number} scored the subset's N, at which the search back can stop */
  async load(scored) {
    const newest = Math.floor(ledger.clock.now() / HOUR) * HOUR;
    const oldest = newest - (MOST_HOURS - 1) * HOUR;
    // The server may hold another ledger now.
    if (this.#loads !== ledger.loads) this.#settled.clear();
    this.#loads = ledger.loads;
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
    const scorecard = await get("scorecard", { ...this.question, startTime, endTime });
    const rows = scorecard.rows.filter((row) => !row.day && row.subset === this.subset);
    if (over && scorecard.counts.pending + scorecard.counts.unsettled === 0) this.#settled.set(time, rows);
    return rows;
  }
}
