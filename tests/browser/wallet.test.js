import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertFits, openPage, shownRounds, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const PAGE_SIZE = 100;

test("wallets, on a phone", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: PHONE });
  const { rounds } = await demo.get("rounds", { payeeKind: "exchange" });
  const { address, name } = rounds[0].call.transfer.payees.find(({ kind }) => kind === "exchange");

  await t.test("a profile has the name, and what the wallet received", async () => {
    const { sightingsSent, sightingsReceived, counterparties } = await demo.get("wallet", { address });
    await visit(page, demo, `wallet/${address}`);
    await page.getByText(`${sightingsSent} sent, ${sightingsReceived} received`).waitFor();
    assert.equal(await page.locator("[aria-label=Counterparties] tbody tr").count(), counterparties.length);
    await until("the title has the name", async () => (await page.title()) === `Wallet ${name} · RIMBA`);
    await page.locator("[name=side]").selectOption("Received");
    await page.locator(`tr[data-round="${rounds[0].call.roundId}"]`).waitFor();
    assert.equal((await shownRounds(page)).length, Math.min(sightingsReceived, PAGE_SIZE));
    await assertFits(page);
  });

  await t.test("a wallet that only receives opens on what it received", async () => {
    const { call } = (await demo.get("rounds")).rounds.find(({ call }) => call.transfer.payees.length > 1);
    const [{ address }] = call.transfer.payees;
    assert.equal((await demo.get("wallet", { address })).sightingsSent, 0);
    await visit(page, demo, `wallet/${address}`);
    await page.locator(`tr[data-round="${call.roundId}"]`).waitFor();
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("an open wallet follows its outcomes, and shows a new tracked round", async (t) => {
  const demo = await startDemo(t, { speed: 90 });
  const { page, errors } = await openPage(t, { reducedMotion: "reduce" });
  await visit(page, demo, "table");
  // The profile's own timer never comes due, so only the outcome can make it load again.
  const start = Date.now();
  await page.clock.setFixedTime(start);
  const ungraded = page.getByText("None of its rounds is graded yet");
  // The chain goes on, so a round may be graded before its sender's profile has loaded.
  const { call } = await until("the profile of a new sender with an open round", async () => {
    const wanted = { state: "ROUND_STATE_PENDING", neverSeenOnly: true, maxProbability: 0.2 };
    const [round] = (await demo.get("rounds", wanted)).rounds;
    if (!round) return;
    await page.goto(`${demo.url}/#/wallet/${round.call.transfer.sender}`);
    await ungraded.or(page.getByText(/In \d+ of \d+ graded round/)).waitFor();
    return (await ungraded.isVisible()) && round;
  });
  await page.locator(`tr[data-round="${call.roundId}"]:not([data-state=pending])`).waitFor();
  await page.getByText(/In \d+ of \d+ graded round/).waitFor();

  const transfer = { sender: call.transfer.sender, coinType: "SUI", amount: "500" };
  const tracked = await demo.get("predict", { ...transfer, track: true, requestId: "new" });
  await page.clock.setFixedTime(start + 10_000);
  await page.locator(`tr[data-round="${tracked.call.roundId}"]`, { hasText: "tracked" }).waitFor();
  assert.deepEqual(errors, []);
});
