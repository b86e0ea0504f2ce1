// A uPlot chart that is as wide as its place.

import { aside, h } from "../dom.js";
import uPlot from "../vendor/uplot/uPlot.esm.js";

const HEIGHT = 260;
export const AXIS = { stroke: "#a9cbd6", grid: { stroke: "#ffffff14", width: 1 }, ticks: { show: false } };

/** The options of a chart whose x is milliseconds, shown in UTC. @type {Pick<uPlot.Options, "ms" | "tzDate">} */
export const IN_UTC = { ms: 1, tzDate: (time) => uPlot.tzDate(new Date(time), "Etc/UTC") };

/** @param {string} title @param {Omit<uPlot.Options, "width" | "height">} options */
export function chart(title, options) {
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
export const legend = (write) => (_, value) => (value === null ? "–" : write(value));
