// A figure with its 95% interval.

import { h } from "../dom.js";
import { figure } from "./verdict.js";

/** @param {{value: number, interval?: Api.Interval} | undefined} estimated */
export function estimate(estimated) {
  if (!estimated) return "–";
  const { value, interval } = estimated;
  const range = interval ? `${figure(interval.low)} to ${figure(interval.high)}` : "no interval";
  return h("span", {}, figure(value), " ", h("small", { class: "below" }, range));
}
