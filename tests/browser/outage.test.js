// The page over a stand-in node, whose chain goes on while the server is stopped.

import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, enter, linkIs, openPage, visit, withoutFailedRequests } from "./browser.js";
import { startNode, until } from "./demo.js";

const MINUTE = 60_000;
const chainTime = async (server) => Date.parse((await server.get("status")).chain.checkpointTime);

test("an outage ends in a gap, a void round and late calls, and the page shows each", async (t) => {
  const startServer = await startNode(t, ["--speed", "200"]);
  // A long horizon keeps a quiet sender's round open until the server is stopped.
  const server = await startServer({ RIMBA_BACKFILL_MAX_OUTAGE: "15m", RIMBA_ROUND_HORIZON: "120m" });
  // A second server tells the chain's time while the first is stopped.
  const witness = await startServer();
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  await visit(page, server, "table");
  await linkIs(page, "connected");
  await page.locator("tr[data-state=pending]").nth(2).waitFor();

  await server.stop();
  await page.locator("#notice", { hasText: "The server cannot be reached" }).waitFor();
  const open = await page.$$eval("tr[data-state=pending]", (rows) => rows.map(({ dataset }) => dataset.round));
  await enter(page.locator(`tr[data-round="${open.at(-1)}"] a`).first());
  await page.locator("#card-outcome", { hasText: "Not known yet" }).waitFor();
  const stoppedAt = await until("the witness has a checkpoint", () => chainTime(witness));
  await until("the outage outlasts backfill", async () => (await chainTime(witness)) > stoppedAt + 20 * MINUTE);
  await witness.stop();
  await server.start();

  await page.locator("#card .verdict", { hasText: /VOID Checkpoints were lost/ }).waitFor();
  await page.locator(".outlook [data-state=void]").first().waitFor();
  await page.keyboard.press("Escape");
  await page.locator(`tr[data-round="${open.at(-1)}"]`, { hasText: "Void" }).waitFor();
  await enter(page.getByText("1 gap"));
  const [gap] = (await server.get("status")).gaps;
  assert.ok((await page.innerText("#gap-list")).includes(Number(gap.firstCheckpoint).toLocaleString("en")));
  await page.keyboard.press("Enter");

  await page.setViewportSize(PHONE);
  await enter(page.locator("tr:has(.mark:text-is('late')) a").first());
  await page.getByText("The call was late").waitFor();
  await assertFits(page);
  await page.goto(`${server.url}/#/scorecard`);
  await page.locator("#development", { hasText: /\d+ void/ }).waitFor();
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a new store shows its progress through the chain's past", async (t) => {
  const { page, errors } = await openPage(t, { viewport: PHONE, reducedMotion: "reduce" });
  const startServer = await startNode(t, ["--past", "26h", "--speed", "1"]);
  const server = await startServer({ RIMBA_BACKFILL_HISTORY: "25h" });
  await visit(page, server, "");
  await page.locator("#notice", { hasText: /reading the chain's recent past.* of [\d,]+ checkpoints/ }).waitFor();
  const share = () => page.$eval("#notice progress", ({ value }) => value);
  const first = await share();
  await until("the bar grows", async () => (await share()) > first);
  await assertFits(page);
  await enter(page.locator("tr[data-round] a").first());
  await page.getByText("The call was made from the chain's past").waitFor();
  assert.deepEqual(errors, []);
});
