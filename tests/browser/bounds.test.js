// RIMBA_BROWSER_DATA_DIR may name a demo's store of any size, which this test then adds to.

import assert from "node:assert/strict";
import { test } from "node:test";

import { linkIs, openPage } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const MOST = { firstBytes: 1_500_000, firstRows: 240, viewBytes: 2_000_000, nodes: 10_000, heapGrowth: 1_000_000 };
// The heap is compared only after the page's window of rounds has filled.
const [WARM_UP, EVENTS] = [900, 1_200];

test("the page loads a bounded amount, and its memory stays flat under thousands of events", async (t) => {
  const [speed, dataDir] = [2_000, process.env.RIMBA_BROWSER_DATA_DIR];
  const demo = await (dataDir ? startDemo(t, { speed, dataDir }) : startGrownDemo(t, { speed }));
  const ledgerSize = async () => (await demo.get("status")).rounds;
  await until("the ledger has more than the page may load", async () => (await ledgerSize()) > MOST.firstRows);
  t.diagnostic(`the ledger has ${await ledgerSize()} rounds`);

  const { page, errors, requests } = await openPage(t, { viewport: { width: 800, height: 600 } });
  const lists = [];
  let bytes = 0;
  page.on("response", async (response) => {
    const { pathname } = new URL(response.url());
    if (pathname === "/v1/calls") return;
    const body = await response.body().catch(() => Buffer.from('{"rounds":[]}'));
    bytes += body.length;
    if (pathname === "/v1/rounds") lists.push(JSON.parse(body).rounds.length);
  });
  // Counts the events that the page itself parses.
  await page.addInitScript(() => {
    const parse = JSON.parse;
    window.events = 0;
    JSON.parse = (text) => {
      const message = parse(text);
      if (message.cursor && (message.call || message.resolution)) window.events += 1;
      return message;
    };
  });
  await page.goto(demo.url);
  await linkIs(page, "connected");
  await until("both lists are counted", () => lists.length >= 2);
  const [firstBytes, firstRows] = [bytes, lists.reduce((a, b) => a + b)];
  t.diagnostic(`the first load is ${firstBytes} bytes and ${firstRows} rounds`);
  assert.ok(firstBytes < MOST.firstBytes && firstRows > 0 && firstRows <= MOST.firstRows);

  const devtools = await page.context().newCDPSession(page);
  const events = () => page.evaluate(() => window.events);
  async function pass(count) {
    const target = (await events()) + count;
    await page.waitForFunction((target) => window.events >= target, target, { polling: 250, timeout: 300_000 });
  }
  /** Visits every view while the events flow, and then measures on the reef. */
  async function tour(count) {
    for (const [view, ready] of [
      ["scorecard", "#development canvas"],
      ["notebook", ".note"],
      ["table", "tr[data-round]"],
    ]) {
      const before = bytes;
      await page.click(`#to-${view}`);
      await page.locator(ready).first().waitFor();
      assert.ok(bytes - before < MOST.viewBytes, `the ${view} loaded ${bytes - before} bytes`);
    }
    for (const view of ["table", "reef"]) {
      await page.click(`#to-${view}`);
      await pass(count / 2);
      await devtools.send("HeapProfiler.collectGarbage");
      const { nodes } = await devtools.send("Memory.getDOMCounters");
      t.diagnostic(`after ${await events()} events the ${view} has ${nodes} DOM nodes`);
      assert.ok(nodes < MOST.nodes);
    }
    return (await devtools.send("Runtime.getHeapUsage")).usedSize;
  }
  const [warm, later] = [await tour(WARM_UP), await tour(EVENTS)];
  t.diagnostic(`the JS heap went from ${warm} to ${later} bytes, over ${requests.length} requests`);
  assert.ok(later - warm < MOST.heapGrowth);
  assert.deepEqual(errors, []);
});
