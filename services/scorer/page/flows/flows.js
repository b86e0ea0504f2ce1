// What went into and out of each owner: an exchange, another name, or a hub with no name.

import { get } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { aside, h, refill, setText, table } from "../dom.js";
import { dateTime, sentence } from "../format.js";
import { COIN } from "../rounds/filters.js";
import { controls } from "../views/controls.js";
import { refresher } from "../views/refresh.js";
import { largestTransfers } from "./largest.js";
import { netChart } from "./net.js";
import { HEADS, HUB_HEADS, hubRows, ownerRows } from "./tables.js";

const HOUR = 3_600_000;
const REFRESH_MS = 10_000;
const STEPS = 60;

/** @type {import("../views/controls.js").Control[]} */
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
    options: () => Object.entries({ "": "All", exchange: "Exchanges", protocol: "Protocols" }),
  },
];

/** @param {string | undefined} time */
const exactly = (time) => (time ? new Date(time).toISOString().replace("T", " ").replace("Z", "") : "");

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function flowsView({ query }) {
  const [period, body, empty, note] = [aside(), h("tbody"), h("p", { class: "empty" }), aside()];
  const [grid, hubBody] = [h("div", { class: "panel flows" }, table("Flows", HEADS, body)), h("tbody")];
  const hubs = h(
    "section",
    { class: "panel stack flows" },
    h("h2", {}, "Between hubs"),
    aside("One owner's hub paid another's. This is in none of the sums above."),
    table("Between hubs", HUB_HEADS, hubBody),
  );
  /** @type {import("./tables.js").Scope} */
  let scope = {};
  const [net, largest] = [netChart(), largestTransfers(() => scope)];
  const content = h("div", { class: "stack" }, period, net.element, grid, empty, hubs, largest.element, note);
  const hours = () => (Number(query.get("hours")) > 0 ? Number(query.get("hours")) : 24);
  const stepSeconds = () => Math.ceil((hours() * HOUR) / STEPS / 1_000);
  const flows = refresher({
    what: "the flows",
    content,
    load() {
      const [now, interval] = [Date.parse(ledger.clock.chain?.checkpointTime ?? ""), `${stepSeconds()}s`];
      const request = { coinType: query.get("coin") ?? "", kind: query.get("kind") ?? "", interval };
      const start = new Date(Math.max(0, now - hours() * HOUR));
      return get("flows", query.has("hours") && now ? { ...request, startTime: start.toISOString() } : request);
    },
    show(answer) {
      const { rows, owners, startTime, endTime, note: leftOut } = answer;
      scope = { coin: query.get("coin") ?? "", since: exactly(startTime), until: exactly(endTime) };
      setText(period, startTime ? `From ${dateTime(startTime)} to ${dateTime(endTime)}, most dollars first.` : "");
      refill(body, ...owners.flatMap((owner) => ownerRows(owner, rows, scope)));
      refill(hubBody, ...hubRows(rows, scope));
      [grid.hidden, hubs.hidden, largest.element.hidden] = [!body.firstChild, !hubBody.firstChild, rows.length === 0];
      net.draw(answer, stepSeconds() * 1_000);
      largest.expire();
      setText(empty, rows.length > 0 ? "" : "No large transfer went to or from such an owner in this period.");
      setText(note, sentence(leftOut));
    },
    every: () => REFRESH_MS,
    refused: () => ["This server cannot use one of these filters.", h("a", { href: "#/flows" }, "Clear the filters")],
  });
  const choices = controls(query, CONTROLS, flows.restart);
  const element = h(
    "section",
    { class: "sheet" },
    h("h1", {}, "Flows by owner"),
    aside(
      "The large transfers into and out of each exchange, each other name, and each hub that many wallets pay. A sum opens the transfers behind it.",
    ),
    choices.element,
    flows.status,
    content,
  );
  function update() {
    [choices, flows].forEach((part) => part.update());
    if (!content.hidden) largest.update();
  }
  return { element, title: () => "Flows", update, close: net.close };
}
