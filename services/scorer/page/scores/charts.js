// The calibration plot and Brier over time.

import { aside, h } from "../dom.js";
import { count, percent } from "../format.js";
import { forecasterName } from "../forecasters.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";
import { covered } from "./periods.js";

/** @typedef {import("./periods.js").Period} Period */

const HEIGHT = 260;
const COLOURS = { blend: "#ffd27d", memory: "#6fe3d0", wallet_rate: "#c9a7ff", frequency: "#ff9db0", base_rate: "#9db4e8" };
const AXIS = { stroke: "#a9cbd6", grid: { stroke: "#ffffff14", width: 1 }, ticks: { show: false } };

/** @param {string} title @param {Omit<uPlot.Options, "width" | "height">} options */
function chart(title, options) {
  const [frame, caption] = [h("div"), aside("")];
  const plot = new uPlot({ ...options, width: 300, height: HEIGHT, cursor: { drag: { x: false } } }, [[]], frame);
  const resizes = new ResizeObserver(
    () => frame.clientWidth && plot.setSize({ width: frame.clientWidth, height: HEIGHT }),
  );
  resizes.observe(frame);
  function close() {
    resizes.disconnect();
    plot.destroy();
  }
  return { element: h("figure", {}, h("h3", {}, title), caption, frame), caption, plot, close };
}

/** @param {(value: number) => string} write @returns {uPlot.Series.Value} */
const legend = (write) => (_, value) => (value === null ? "–" : write(value));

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
  const { element, caption, plot, close } = chart("Brier over time, for all senders and coins", {
    ms: 1,
    tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC"),
    scales: {
      x: { range: (_, min, max) => [min - ((max - min) / 20 || 3_600_000), max + ((max - min) / 20 || 3_600_000)] },
      y: { range: (_, __, max) => [0, Math.max(0.3, max * 1.1)] },
    },
    axes: [{ ...AXIS, space: 72 }, AXIS],
    series: [{ label: "UTC" }, ...lines, N],
  });
  /** @param {Period[]} periods oldest first @param {"day" | "hour"} unit */
  function draw(periods, unit) {
    const briers = Object.keys(COLOURS).map((forecaster) =>
      periods.map(({ rows }) => rows.find((row) => row.forecaster === forecaster)?.brier),
    );
    const sizes = periods.map(({ rows }) => rows[0].rounds);
    plot.setData([periods.map(({ time }) => time), ...briers, sizes]);
    caption.textContent = `By ${unit} of chain time; lower is better. It covers ${covered(periods, unit)}. N = ${count(sizes.reduce((a, b) => a + b, 0))}.`;
  }
  return { element, close, draw };
}
