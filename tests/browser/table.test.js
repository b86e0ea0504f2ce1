import assert from "node:assert/strict";
import { test } from "node:test";

import {
  DESKTOP,
  PHONE,
  assertFits,
  downloadedRows,
  enter,
  openPage,
  shownRounds,
  visit,
  withoutFailedRequests,
} from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const idsOf = ({ rounds }) => rounds.map(({ call }) => call.roundId);
const firstRow = (page) => page.locator("tr[data-round]").first();

test("the table of a ledger that stands still", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  async function shows(request) {
    const expected = idsOf(await demo.get("rounds", request)).sort();
    assert.ok(expected.length > 0, `some round passes ${JSON.stringify(request)}`);
    await until(
      "the table has those rounds",
      async () => String((await shownRounds(page)).sort()) === String(expected),
    );
  }

  await t.test("each filter gives the server's rounds, and outlasts a reload", async () => {
    const [{ name }] = (await demo.get("flows")).rows.filter(({ inflow }) => inflow?.sightings);
    await visit(page, demo, "table");
    await page.getByLabel("Outcome").selectOption("Moved");
    await page.locator("[name=coin]").selectOption("SUI");
    await page.getByLabel("Least coins").fill("1000");
    await enter(page.getByLabel("Least coins"));
    const request = { state: "ROUND_STATE_YES", coinType: "SUI", minAmount: "1000" };
    await shows(request);
    assert.equal(page.url(), `${demo.url}/#/table?state=yes&coin=SUI&amount=1000`);
    await page.reload();
    await shows(request);
    assert.equal(await page.getByLabel("Outcome").inputValue(), "yes");
    for (const [query, request] of [
      ["usd=2000&senders=not_routine", { minUsd: 2_000, excludeRoutine: true }],
      ["chance=0-10&senders=never_seen", { maxProbability: 0.1, neverSeenOnly: true }],
      [`to=${name}`, { payeeName: name }],
      ["from=Exchange", { payerKind: "exchange" }],
      ["coin=usdc&movement=sweep", { coinType: "USDC", movements: ["MOVEMENT_SWEEP"] }],
      ["hub=20&senders=seen_before", { minHubChance: 0.2, seenBeforeOnly: true }],
    ]) {
      await page.goto(`${demo.url}/#/table?${query}`);
      await shows(request);
    }
  });

  await t.test("the page filters calls from the stream as the server filters its lists", async () => {
    const { rounds } = await demo.get("rounds", { pageSize: 1_000 });
    const { payer } = rounds.find(({ call }) => call.transfer.movement === "MOVEMENT_SWEEP").call.transfer;
    const { payees } = rounds.find(({ call }) => call.transfer.payees.length > 1).call.transfer;
    const requests = [
      { payeeName: payer.name, minUsd: "1000" },
      { payeeName: payer.hub },
      { payerName: payer.name },
      { payerKind: "exchange", movements: "MOVEMENT_SWEEP,MOVEMENT_BETWEEN_HUBS" },
      { movements: "MOVEMENT_WITHDRAWAL", routineOnly: "true" },
      { addresses: payer.address },
      { recipient: payees.at(-1).address },
      { coinType: "usdc", minAmount: "500", maxProbability: "0.9" },
      { minHubChance: "0.2", seenBeforeOnly: "true" },
    ];
    const passing = await page.evaluate(
      async (text) => {
        const [{ passes }, [requests, rounds]] = [await import("/page/rounds/share.js"), JSON.parse(text)];
        return requests.map((request) =>
          rounds.filter((round) => passes(request, round)).map(({ call }) => call.roundId),
        );
      },
      JSON.stringify([requests, rounds]),
    );
    const known = new Set(idsOf({ rounds }));
    for (const [i, request] of requests.entries()) {
      const answer = await fetch(`${demo.url}/v1/rounds?pageSize=1000&${new URLSearchParams(request)}`);
      const listed = idsOf(await answer.json()).filter((id) => known.has(id));
      assert.ok(listed.length > 0, `some round passes ${JSON.stringify(request)}`);
      assert.deepEqual(passing[i], listed, JSON.stringify(request));
    }
  });

  await t.test("it sorts the whole ledger, and says when rounds are left out", async () => {
    const { rounds } = await demo.get("rounds", { order: "ORDER_DOLLARS" });
    await visit(page, demo, "table?sort=dollars");
    await page.getByText("All time: 100 rounds. Others are left out.").waitFor();
    const dollars = new Map(rounds.map(({ call }) => [call.roundId, call.transfer.usdValue]));
    assert.deepEqual(
      (await shownRounds(page)).map((id) => dollars.get(id)),
      [...dollars.values()],
    );
    const { nextPageToken } = await demo.get("rounds");
    await page.getByLabel("Sort by").selectOption("Newest");
    await enter(page.getByRole("link", { name: "Older" }));
    await shows({ pageToken: nextPageToken });
    await page.goto(`${demo.url}/#/table?state=pending`);
    await shows({ state: "ROUND_STATE_PENDING" });
    await page.getByText("None is left out").waitFor();
  });

  await t.test("a filter that nothing passes, and one that is wrong, each say so", async () => {
    await visit(page, demo, "table?from=Lagoon");
    await page.getByText("Search finds a name from a part of it").waitFor();
    await page.goto(`${demo.url}/#/table?state=void`);
    await page.getByText("No round passes these filters").waitFor();
    await page.goto(`${demo.url}/#/table?coin=NOPE&state=no`);
    await enter(page.getByRole("button", { name: "Download CSV" }));
    await page.getByText("No file was downloaded. The address or a filter is not valid.").waitFor();
    await enter(page.locator("[data-status=refused]", { hasText: "“Coin”" }).getByRole("link"));
    await shows({ state: "ROUND_STATE_NO" });
  });

  await t.test("a bad number names its field, and the other filters stay", async () => {
    await visit(page, demo, "table?coin=USDC");
    await page.getByLabel("Least dollars").fill("-5");
    await page.keyboard.press("Enter");
    await page.getByRole("alert").getByText("“Least dollars” is ignored").waitFor();
    await shows({ coinType: "USDC" });
  });

  await t.test("a row gives the movement, the inferred role and the holder behind a deposit", async () => {
    const { rounds } = await demo.get("rounds", { movements: ["MOVEMENT_SWEEP"] });
    const { roundId, transfer } = rounds.find(({ call }) => call.transfer.source).call;
    await visit(page, demo, "table?movement=sweep");
    const row = page.locator(`tr[data-round="${roundId}"]`);
    assert.match(await row.locator("[data-head=Movement]").innerText(), /^Sweep\nmoney from/);
    assert.equal(await row.locator("[data-head=Movement] a").getAttribute("title"), transfer.source.address);
    assert.equal(await row.locator("[data-head=From] .inferred").textContent(), "deposit address");
  });

  await t.test("the CSV has the filtered rounds", async () => {
    await visit(page, demo, "table?state=pending");
    const rows = await downloadedRows(page, "Download CSV (filtered)");
    assert.equal(rows.length, (await demo.get("status")).openRounds);
  });

  await t.test("a phone shows every column", async () => {
    await page.setViewportSize(PHONE);
    await visit(page, demo, "table");
    await enter(page.getByText("Filter and sort"));
    await firstRow(page).waitFor();
    assert.equal(await firstRow(page).locator("td:visible").count(), 8);
    await assertFits(page);
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a crowd of open rounds is counted on the reef, which leads to them in the table", async (t) => {
  const demo = await startDemo(t, { speed: 1_000, variables: { RIMBA_ROUND_HORIZON: "1000m" } });
  await until("over a page of rounds is open", async () => (await demo.get("status")).openRounds > 130);
  const { page, errors } = await openPage(t, { viewport: PHONE });
  await visit(page, demo, "");
  await enter(page.getByRole("link", { name: /open, and (\d{3} )?more in the table/ }));
  await page.getByText("Older ones are left out").waitFor();
  await enter(page.getByRole("link", { name: "Older" }));
  await page.getByText(/[1-9]\d* rounds\. Newer/).waitFor();
  assert.deepEqual(errors, []);
});

test("new rows wait for keyboard focus and for Pause, and pass the filter", async (t) => {
  const demo = await startDemo(t, { speed: 120 });
  const { page, errors } = await openPage(t);
  await visit(page, demo, "table?coin=SUI");
  await firstRow(page).waitFor();
  async function holdsUntil(release) {
    await page.getByText("new waiting").waitFor();
    const held = await shownRounds(page);
    const waiting = await page.getByText("new waiting").textContent();
    await page.getByText("new waiting").filter({ hasNotText: waiting }).waitFor();
    assert.deepEqual(await shownRounds(page), held);
    await release();
    await until("the rows move on", async () => (await shownRounds(page))[0] !== held[0]);
  }
  await page.getByRole("button", { name: "Pause" }).press("Tab");
  await holdsUntil(() => page.getByRole("button", { name: "Pause" }).focus());
  await page.keyboard.press("Enter");
  await holdsUntil(() => page.keyboard.press("Enter"));
  const amounts = await page.locator("tr[data-round] td:first-child a").allTextContents();
  assert.deepEqual(
    amounts.filter((amount) => !amount.endsWith(" SUI")),
    [],
  );

  await t.test("a paused list owns up to what it leaves out, and is still paused after Back", async () => {
    await visit(page, demo, "table?state=pending");
    await page.locator(".list-bar", { hasText: "None is left out" }).waitFor();
    await enter(page.getByRole("button", { name: "Pause" }));
    await page.getByText("Newer ones are left out").waitFor();
    await enter(page.locator("#to-notebook"));
    await page.getByRole("heading", { name: "Notebook" }).waitFor();
    await page.goBack();
    await page.getByRole("button", { name: "Resume" }).waitFor();
  });
  assert.deepEqual(errors, []);
});
