// The calibration plot and Brier over time.

import { count, percent } from "../format.js";
import { forecasterName } from "../forecasters.js";
import { AXIS, IN_UTC, chart, legend } from "../views/chart.js";
import { covered } from "./periods.js";

/** @import uPlot from "../vendor/uplot/uPlot.esm.js" */
/** @typedef {import("./periods.js").Period} Period */

const COLOURS = {
  blend: "#ffd27d",
  memory: "#6fe3d0",
  wallet_rate: "#c9a7ff",
  frequency: "#ff9db0",
  base_rate: "#9db4e8",
};

/** Rounds are a series that is never drawn, so that the legend gives each point's N. @type {uPlot.Series} */
const N = { label: "N", scale: "n", paths: () => null, points: { show: false }, value: legend(count) };

export function calibrationChart() {
  const share = { ...AXIS, values: (/** @type {uPlot} */ _, /** @type {number[]} */ ticks) => ticks.map(percent) };
  const { element, caption, plot, close } = chart("Calibration of RIMBA", {
    scales: { x: { time: false, range: [0, 1] }, y: { range: [0, 1] } },
    axes: [share, share],
    series: [
      { label: "Forecast", value: legend(percent) },
      {
        label: "Happened",
        stroke: COLOURS.blend,
        width: 2,
        spanGaps: true,
        points: { show: true, size: 8, fill: COLOURS.blend },
        value: legend(percent),
      },
      { label: "Perfect", stroke: "#a9cbd6", dash: [4, 6], points: { show: false }, value: legend(percent) },
      N,
    ],
  });
  /** @param {Api.ScoreRow} row @param {string} period */
  function draw({ calibration: bins, rounds }, period) {
    const forecasts = [0, ...bins.map((bin) => bin.meanProbability), 1];
    const [moved, sizes] = [bins.map((bin) => bin.yesShare), bins.map((bin) => bin.rounds)];
    plot.setData([forecasts, [null, ...moved, null], forecasts, [null, ...sizes, null]]);
    caption.textContent = `How often it happened, for each level of forecast. On the dashed line is best. It covers ${period}. N = ${count(rounds)}; by point, ${sizes.map(count).join(" · ")}.`;
  }
  return { element, close, draw };
}

export function brierChart() {
  const lines = Object.entries(COLOURS).map(([forecaster, stroke]) => {
    return {
      label: forecasterName(forecaster),
      stroke,
      width: 2,
      points: { show: true, size: 6, fill: stroke },
      value: legend((brier) => brier.toFixed(3)),
    };
  });
  const { element, caption, plot, close } = chart("Brier over time", {
    ...IN_UTC,
    scales: {
      x: { range: (_, min, max) => [min - ((max - min) / 20 || 3_600_000), max + ((max - min) / 20 || 3_600_000)] },
      y: { range: (_, __, max) => [0, Math.max(0.3, max * 1.1)] },
    },
    axes: [{ ...AXIS, space: 72 }, AXIS],
    series: [{ label: "UTC" }, ...lines, N],
  });
  /** @param {Period[]} periods oldest first @param {"day" | "hour"} unit @param {string} scope which rounds, in words */
  function draw(periods, unit, scope) {
    const briers = Object.keys(COLOURS).map((forecaster) =>
      periods.map(({ rows }) => rows.find((row) => row.forecaster === forecaster)?.brier),
    );
    const sizes = periods.map(({ rows }) => rows[0].rounds);
    plot.setData([periods.map(({ time }) => time), ...briers, sizes]);
    caption.textContent = `By ${unit} of chain time, for ${scope}; lower is better. It covers ${covered(periods, unit)}. N = ${count(sizes.reduce((a, b) => a + b, 0))}.`;
  }
  return { element, close, draw };
}
