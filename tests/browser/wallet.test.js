import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertFits, enter, openPage, shownRounds, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const PAGE_SIZE = 100;

test("wallets and flows, on a phone", async (t) => {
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

  await t.test("a shortened address is looked up, even one that the tab has not shown", async () => {
    const { sender } = (
      await demo.get("rounds", { pageSize: 1_000, neverSeenOnly: true, state: "ROUND_STATE_NO" })
    ).rounds.at(-1).call.transfer;
    await visit(page, demo, "wallet");
    await page.getByLabel("Sui address").fill(`${sender.slice(0, 6)}…${sender.slice(-4)}`);
    await page.keyboard.press("Enter");
    await page.locator(".profile", { hasText: sender }).waitFor();
    await page.goto(`${demo.url}/#/wallet/0x00000000...0000`);
    await page.getByText("Give the full address").waitFor();
  });

  await t.test("a flow leads to the transfers behind it", async () => {
    const { rows } = await demo.get("flows");
    const index = rows.findIndex(({ inflow }) => inflow?.sightings > 0);
    await visit(page, demo, "flows");
    const inflow = page.locator(".flows tbody tr").nth(index).locator("[data-head=In] a");
    await inflow.waitFor();
    assert.deepEqual(
      await page.locator(".flows .name").allTextContents(),
      rows.map(({ name }) => name),
    );
    await assertFits(page);
    await page.getByLabel("Period").selectOption("Last 7 days");
    await enter(inflow);
    await page.locator("tr[data-round]").first().waitFor();
    const listed = await demo.get("rounds", { payeeName: rows[index].name, coinType: rows[index].symbol });
    assert.equal((await shownRounds(page)).length, listed.rounds.length);
    await page.goBack();
    assert.equal(await page.getByLabel("Period").inputValue(), "168");
  });

  await t.test("markup in a name stays text", async () => {
    const flows = await demo.get("flows");
    const name = "<b>bold</b>".padEnd(64, "W");
    await page.route("**/v1/flows*", (route) =>
      route.fulfill({ json: { ...flows, rows: [{ ...flows.rows[0], name }] } }),
    );
    await visit(page, demo, "flows");
    assert.equal(await page.textContent(".flows .name"), name);
    await assertFits(page);
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a wallet's summary follows its table", async (t) => {
  const demo = await startDemo(t, { speed: 90 });
  const { page, errors } = await openPage(t, { reducedMotion: "reduce" });
  await visit(page, demo, "table");
  const open = async () =>
    (await demo.get("rounds", { state: "ROUND_STATE_PENDING", neverSeenOnly: true, maxProbability: 0.2 })).rounds[0];
  const { call } = await until("a new sender has an open round", open);
  // The profile's own timer never comes due, so only the outcome can make it load again.
  await page.clock.setFixedTime(Date.now());
  await page.goto(`${demo.url}/#/wallet/${call.transfer.sender}`);
  await page.getByText("None of its rounds is graded yet").waitFor();
  await page.locator(`tr[data-round="${call.roundId}"]:not([data-state=pending])`).waitFor();
  await page.getByText(/In \d+ of \d+ graded round/).waitFor();
  assert.deepEqual(errors, []);
});
