// Each sum opens the rows behind it. These tests read both from the screen, and add the rows up themselves.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, enter, openPage, shownRounds, visit } from "./browser.js";
import { startGrownDemo, temporaryFolder } from "./demo.js";

const UNITS = { "": 1, K: 1e3, M: 1e6, B: 1e9 };
const numberIn = (text, pattern) => Number(pattern.exec(text)?.[1].replaceAll(",", "") ?? NaN);
const dollarsIn = (text) => numberIn(text, /\$([\d,]+)/);
const total = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** An amount such as "1.42M SUI", with the most that rounding can have changed it. */
function coinsIn(text) {
  const [, digits, unit, symbol] = /^([\d,.]+)([KMB]?) ([A-Z]+)/.exec(text) ?? [];
  const value = digits && Number(digits.replaceAll(",", "")) * UNITS[unit];
  return digits && { value, symbol, slack: unit || value < 100 ? value / 2_000 : 0.5 };
}

/** `sum` is the text of a sum, and each of `rows` the text of a row's first cell. */
function assertAddsUp(sum, rows) {
  const [coins, dollars, about] = [coinsIn(sum), dollarsIn(sum), `${sum} against ${rows.length} rows`];
  assert.ok(rows.length > 0 && (coins || dollars >= 0 || sum === "unpriced"), about);
  const priced = rows.map(dollarsIn).filter((value) => value >= 0);
  assert.ok(Math.abs(total(priced) - (dollars || 0)) <= (priced.length + 1) / 2, `dollars: ${about}`);
  if (!coins) return;
  const parts = rows.map(coinsIn);
  assert.deepEqual([...new Set(parts.map(({ symbol }) => symbol))], [coins.symbol]);
  const slack = coins.slack + total(parts.map(({ slack }) => slack));
  assert.ok(Math.abs(total(parts.map(({ value }) => value)) - coins.value) <= slack, `coins: ${about}`);
  assert.equal(rows.length - priced.length, numberIn(sum, /([\d,]+) unpriced/) || 0, `unpriced: ${about}`);
}

/** Opens each sum of the view with the keyboard, and comes back to it. It gives the text of all their rows. */
async function followSums(page) {
  const links = page.locator("a.sum");
  await links.first().waitFor();
  const sums = await links.evaluateAll((all) => all.map((link) => link.parentElement.innerText));
  const followed = [];
  for (const [index, sum] of sums.entries()) {
    await enter(links.nth(index));
    await page.locator("[data-view=table] .total", { hasText: "Total" }).waitFor();
    const rows = await page.locator("tr[data-round] td:first-child").allInnerTexts();
    assertAddsUp(sum, rows);
    if (coinsIn(sum)) assert.equal(rows.length, numberIn(sum, /([\d,]+) transfer/), sum);
    assertAddsUp(
      (await page.innerText(".total")).replace(coinsIn(sum) ? "Total: " : /^[^$]*(?=\$|unpriced)/, ""),
      rows,
    );
    followed.push(...rows);
    await page.goBack();
    await links.nth(index).and(page.locator(":focus")).waitFor();
  }
  return followed;
}

test("sums and their rows", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  const { rounds } = await demo.get("rounds", { pageSize: 1_000 });
  const transfers = rounds.map(({ call }) => call.transfer);

  await t.test("Flows has each owner's dollars, a chart, and the largest transfers", async () => {
    const { owners } = await demo.get("flows");
    await visit(page, demo, "flows");
    await page.locator("[aria-label='Largest transfers'] tr[data-round]").first().waitFor();
    const nets = await page.locator(".owner strong").allTextContents();
    assert.deepEqual(
      nets.map(dollarsIn),
      owners.map(({ netUsd }) => Math.round(Math.abs(netUsd))),
    );
    const plot = page.locator("figure .u-over");
    const { width } = await plot.boundingBox();
    await plot.hover({ position: { x: width - 2, y: 20 } });
    const values = page.locator(".u-value", { hasText: "$" });
    await values.first().waitFor();
    for (const [i, end] of (await values.allTextContents()).entries()) {
      assert.ok(Math.abs(dollarsIn(end) - dollarsIn(nets[i])) <= 1, `the chart ends at ${end}, not ${nets[i]}`);
    }
    const movements = ["DEPOSIT", "WITHDRAWAL", "BETWEEN_HUBS", "OTHER"].map((one) => `MOVEMENT_${one}`);
    const largest = await demo.get("rounds", { movements, order: "ORDER_DOLLARS", pageSize: 5 });
    assert.deepEqual(
      await shownRounds(page),
      largest.rounds.map(({ call }) => call.roundId),
    );
  });

  await t.test("every sum on Flows adds up, money between hubs too", async () => {
    await page.locator("[aria-label='Between hubs'] a.sum").first().waitFor();
    await followSums(page);
  });

  await t.test("every sum of the last hour adds up, on a phone", async () => {
    await page.setViewportSize(PHONE);
    await visit(page, demo, "flows?hours=1&coin=usdc");
    await followSums(page);
    await assertFits(page);
    await enter(page.locator("a.sum").first());
    await page.locator(".list-bar", { hasText: /From 2.* UTC to 2.* UTC: \d+ rounds?\. None is left out/ }).waitFor();
  });

  await t.test("every sum on the profile of one of several payees adds up its own share", async () => {
    const { payees } = transfers.find(({ payees }) => payees.length > 1);
    await visit(page, demo, `wallet/${payees.at(-1).address}`);
    const rows = await followSums(page);
    assert.ok(rows.some((row) => /\nof [\d,.]+/.test(row)));
  });

  await t.test("every sum on the profiles of a deposit address and an owner adds up", async () => {
    await page.setViewportSize(DESKTOP);
    const { payer } = transfers.find(({ movement, payer }) => movement === "MOVEMENT_SWEEP" && payer.name);
    await visit(page, demo, `wallet/${payer.address}`);
    await followSums(page);
    await enter(page.getByRole("link", { name: "All its addresses together" }));
    await page.getByText("All its addresses, without sweeps").waitFor();
    await followSums(page);
  });

  await t.test("a tracked round is in a wallet's list, and not in its total", async () => {
    // A busy wallet's list has several pages, and so no total.
    const roundsOf = (address) => transfers.filter((one) => [one.sender, ...one.recipients].includes(address)).length;
    const { sender } = transfers.find((one) => roundsOf(one.sender) < 10);
    await visit(page, demo, `wallet/${sender}`);
    const before = await page.locator(".total", { hasText: "Total" }).innerText();
    await demo.post("predict", { sender, coinType: "SUI", amount: "1000000", track: true, requestId: "made-up" });
    await visit(page, demo, `wallet/${sender}`);
    await page.locator(".total", { hasText: `${before}, without tracked rounds` }).waitFor();
  });

  await t.test(
    "every sum adds up for names that differ only in kind or case, or look like something else",
    async (t) => {
      const plain = (symbol) =>
        transfers
          .filter((one) => one.symbol === symbol && one.movement === "MOVEMENT_OTHER")
          .map((one) => one.recipients[0]);
      const [sui, usdc] = ["SUI", "USDC"].map((symbol) => [...new Set(plain(symbol))]);
      const names = [
        [sui[0], "Acme", "fund"],
        [usdc.find((address) => !sui.includes(address)), "ACME", "fund"],
        [sui[1], "Acme", "protocol"],
        [sui[2], "0xBEEF", ""],
        [sui[3], "owner:x", ""],
      ];
      const file = join(temporaryFolder(), "names.csv");
      writeFileSync(file, ["address,name,kind", ...names].join("\n"));
      const named = await startGrownDemo(t, { speed: 0.001, variables: { RIMBA_NAMES_FILE: file } });
      await visit(page, named, "flows");
      await page.locator(".owner", { hasText: "0xBEEF" }).waitFor();
      await followSums(page);
      await page.goto("about:blank");
    },
  );
  assert.deepEqual(errors, []);
});
