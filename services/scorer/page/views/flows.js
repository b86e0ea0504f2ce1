// What went into and out of each exchange, and other named addresses.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, refill, row, setText, table } from "../dom.js";
import { amount, dateTime, dollars, sentence } from "../format.js";
import { COIN } from "../rounds/filters.js";
import { controls } from "./controls.js";
import { refresher } from "./refresh.js";
import { totalCell } from "./total.js";

const HOUR = 3_600_000;
const REFRESH_MS = 10_000;
const HEADS = ["Name", "In", "Out", "Net, in less out"];

/** @type {import("./controls.js").Control[]} */
const CONTROLS = [
  {
    key: "hours",
    label: "Period",
    options: () => [
      ["1", "Last hour"],
      ["", "Last 24 hours"],
      ["168", "Last 7 days"],
      ["720", "Last 30 days"],
    ],
  },
  COIN,
  {
    key: "kind",
    label: "Kind",
    options: () => Object.entries({ "": "All", exchange: "Exchanges", bridge: "Bridges", protocol: "Protocols" }),
  },
];

/** @param {Api.Flow} flow */
function flowRow({ name, kind, symbol, inflow, outflow, netAmount, netUsdValue }) {
  const listed = (/** @type {string} */ side) => `#/table?${new URLSearchParams({ [side]: name, coin: symbol })}`;
  const sign = Math.sign(Number(netAmount));
  const net = h("strong", { "data-sign": String(sign) }, sign > 0 && "+", amount({ amount: netAmount, symbol }));
  return row(HEADS, [
    h("span", {}, h("bdi", { class: "name" }, name), h("small", { class: "below" }, `${kind} · ${symbol}`)),
    totalCell(inflow, symbol, listed("to")),
    totalCell(outflow, symbol, listed("from")),
    h("span", {}, net, h("small", { class: "below" }, dollars(netUsdValue))),
  ]);
}

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function flowsView({ query }) {
  const [period, body, empty, note] = [aside(), h("tbody"), h("p", { class: "empty" }), aside()];
  const grid = table("Flows", HEADS, body);
  const content = h("div", { class: "stack flows" }, period, grid, empty, note);
  const flows = refresher({
    what: "the flows",
    content,
    load() {
      const [hours, now] = [Number(query.get("hours")), ledger.clock.now()];
      const request = { coinType: query.get("coin") ?? "", kind: query.get("kind") ?? "" };
      const start = new Date(Math.max(0, now - hours * HOUR));
      return get("flows", hours > 0 && now ? { ...request, startTime: start.toISOString() } : request);
    },
    show({ rows, startTime, endTime, note: leftOut }) {
      setText(period, startTime ? `From ${dateTime(startTime)} to ${dateTime(endTime)}, most dollars first.` : "");
      refill(body, ...rows.map(flowRow));
      grid.hidden = rows.length === 0;
      setText(empty, rows.length > 0 ? "" : "No large transfer went to or from such a named address in this period.");
      setText(note, sentence(leftOut));
    },
    every: () => REFRESH_MS,
    refused: () => ["This server cannot use one of these filters.", h("a", { href: "#/flows" }, "Clear the filters")],
  });
  const choices = controls(query, CONTROLS, flows.restart);
  const element = h(
    "section",
    { class: "sheet" },
    h("h1", {}, "Flows by exchange"),
    aside(
      "The large transfers into and out of each exchange, and the other addresses that this server has a name for.",
    ),
    choices.element,
    flows.status,
    content,
  );
  return { element, title: () => "Flows", update: () => [choices, flows].forEach((part) => part.update()) };
}
