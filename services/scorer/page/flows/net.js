// The running net of the busiest owners, in dollars.

import { h } from "../dom.js";
import { compactDollars, dollars, ownerName } from "../format.js";
import { AXIS, IN_UTC, chart, legend } from "../views/chart.js";

const COLOURS = ["#ffd27d", "#6fe3d0", "#c9a7ff", "#ff9db0", "#9db4e8"];

/** @param {Api.Owner} a @param {Api.Owner} b */
export const isSameOwner = (a, b) =>
  a.name.toLowerCase() === b.name.toLowerCase() && a.kind === b.kind && a.hub === b.hub;

/** The net up to each time. @param {Api.Flow[]} rows one owner's @param {number[]} times */
function runningNet(rows, times) {
  const steps = rows.flatMap(({ series }) => series);
  const before = (/** @type {number} */ time) => steps.filter(({ startTime }) => Date.parse(startTime) < time);
  return times.map((time) => before(time).reduce((sum, { netUsdValue = 0 }) => sum + netUsdValue, 0));
}

/** @param {string[]} names */
const chartOf = (names) =>
  chart("Net over time", {
    ...IN_UTC,
    axes: [
      { ...AXIS, space: 72 },
      { ...AXIS, size: 60, values: (_, ticks) => ticks.map(compactDollars) },
    ],
    series: [
      { label: "UTC" },
      ...names.map((label, i) => ({
        label,
        stroke: COLOURS[i],
        width: 2,
        points: { show: false },
        value: legend(dollars),
      })),
    ],
  });

export function netChart() {
  const element = h("div", { class: "panel" });
  /** @type {ReturnType<typeof chart> | undefined} */
  let shown;
  let lines = "";

  /** @param {Api.Routes["flows"]} flows @param {number} step the length of the series' steps, in milliseconds */
  function draw({ rows, owners, startTime = "", endTime = "" }, step) {
    const busiest = owners.filter(({ inflowUsd, outflowUsd }) => inflowUsd + outflowUsd > 0).slice(0, COLOURS.length);
    element.hidden = busiest.length === 0;
    if (element.hidden) return;
    const names = busiest.map(ownerName);
    if (!shown || lines !== String(names)) {
      shown?.close();
      [shown, lines] = [chartOf(names), String(names)];
      element.replaceChildren(shown.element);
    }
    const [start, end] = [Date.parse(startTime), Date.parse(endTime)];
    const times = [...Array.from({ length: Math.ceil((end - start) / step) }, (_, i) => start + i * step), end];
    const rowsOf = (/** @type {Api.Owner} */ owner) => rows.filter((row) => isSameOwner(row, owner));
    shown.plot.setData([times, ...busiest.map((owner) => runningNet(rowsOf(owner), times))]);
    const which = owners.length > busiest.length ? `the ${busiest.length} busiest owners` : "each owner";
    shown.caption.textContent = `Dollars in less dollars out since the period began, for ${which}.`;
  }
  return { element, draw, close: () => shown?.close() };
}
