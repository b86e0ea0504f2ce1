// One body of scores, the headline or the development data, with its table and charts.

import { aside, h, refill, row, setText, table } from "../dom.js";
import { forecasterName, inOrder } from "../forecasters.js";
import { count, percent, sentence } from "../format.js";
import { brierChart, calibrationChart } from "./charts.js";
import { estimate } from "./estimate.js";
import { MOST_DAYS, byDay, covered } from "./periods.js";
import { againstWalletRate, gainOf } from "./verdict.js";

const HEADS = ["Forecaster", "Brier", "Gain on wallet rate", "Skill", "Log loss", "Rounds", "Wallets", "Abstained"];

/** The whole period's rows for the senders and coin that the URL asks for. @param {Api.Scores} scores @param {URLSearchParams} query */
export function chosenRows({ rows, coinRows }, query) {
  const [subset, coin] = [query.get("senders") ?? "all", query.get("coin") ?? ""];
  return (coin ? coinRows : rows).filter((row) => !row.day && row.subset === subset && row.coin === coin);
}

/** @param {Api.ScoreRow} score */
function scoreRow(score) {
  return row(HEADS, [
    h("span", { class: "name", "data-forecaster": score.forecaster }, forecasterName(score.forecaster)),
    estimate({ value: score.brier, interval: score.brierInterval }),
    estimate(gainOf(againstWalletRate(score))),
    estimate({ value: score.skill, interval: score.skillInterval }),
    estimate({ value: score.logLoss, interval: score.logLossInterval }),
    count(score.rounds),
    count(score.wallets),
    percent(score.abstentionShare),
  ]);
}

/** @param {Partial<Api.Counts>} counts @param {string} scope */
function describeCounts({ scored, pending, unsettled, void: lost, nearGap, flood, excluded }, scope) {
  const parts = Object.entries({
    scored,
    open: pending,
    "answered early and waiting": unsettled,
    void: lost,
    "too near a gap": nearGap,
    "in floods": flood,
    excluded,
  });
  const some = parts.filter(([, number]) => number).map(([name, number = 0]) => `${count(number)} ${name}`);
  return some.length > 0 ? `Rounds of ${scope}: ${some.join(", ")}.` : "";
}

/** @param {string} id */
export function scoreSection(id) {
  const [title, about, body, none] = [h("h2"), aside(), h("tbody"), h("p", {}, "No such round is scored yet.")];
  const [calibration, brier, grid] = [calibrationChart(), brierChart(), table("Scores", HEADS, body)];
  const figures = h(
    "div",
    { class: "stack" },
    grid,
    none,
    h("div", { class: "charts" }, calibration.element, brier.element),
  );

  /**
   * @param {string} name @param {string} text @param {Api.Scores} scores @param {URLSearchParams} query
   * @param {{chosen: string, counted: string}} scopes in words: the rounds that the menus pick, and those that `scores` count
   */
  function show(name, text, scores, query, { chosen, counted }) {
    const [rows, days] = [chosenRows(scores, query), byDay(scores.rows)];
    const blend = rows.find((row) => row.forecaster === "blend");
    setText(title, name);
    const counts = counted === chosen ? scores.counts : { scored: blend?.rounds };
    setText(about, `${sentence(text)} ${describeCounts(counts, chosen)}`);
    refill(body, ...inOrder(rows).map(scoreRow));
    figures.hidden = scores.counts.scored === 0;
    [grid.hidden, none.hidden, calibration.element.hidden] = [rows.length === 0, rows.length > 0, !blend];
    // Only the newest days are loaded, so an older ledger's first day is not known here.
    const whole = days.length < MOST_DAYS ? covered(days, "day") : `its start to ${covered(days.slice(-1), "day")}`;
    if (blend) calibration.draw(blend, `the whole ledger, ${whole}`);
  }
  const element = h("section", { id, class: "panel stack" }, title, about, figures);
  return { element, show, drawPeriods: brier.draw, close: () => [calibration, brier].forEach((one) => one.close()) };
}
