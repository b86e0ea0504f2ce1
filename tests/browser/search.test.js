import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, enter, openPage, shownRounds, visit, withoutFailedRequests } from "./browser.js";
import { startGrownDemo, temporaryFolder } from "./demo.js";

const hotWallet = (index) => `0x${"de".repeat(31)}0${index}`;
const MARKUP = "<b>bold</b>".padEnd(64, "W");

test("one box finds names, addresses and transactions", async (t) => {
  const names = join(temporaryFolder(), "names.csv");
  const rows = [
    `${hotWallet(0)},Exchange,exchange`,
    `${hotWallet(1)},${MARKUP},exchange`,
    `${hotWallet(3)},Bridge,bridge`,
  ];
  writeFileSync(names, ["address,name,kind", ...rows].join("\n"));
  const demo = await startGrownDemo(t, { speed: 0.001, variables: { RIMBA_NAMES_FILE: names } });
  const { page, errors } = await openPage(t, { viewport: PHONE });
  const { call } = (await demo.get("rounds", { pageSize: 1_000, neverSeenOnly: true, state: "ROUND_STATE_NO" }))
    .rounds[99];
  const { sender, transactionDigest } = call.transfer;
  async function find(text) {
    await visit(page, demo, "search");
    await page.getByRole("search").getByRole("textbox").fill(text);
    await page.keyboard.press("Enter");
  }

  await t.test("part of a name opens its owner, and Back returns to the box", async () => {
    await find("lagoon ex");
    await page.locator(".profile h2", { hasText: "Lagoon Exchange (made up)" }).waitFor();
    await page.goBack();
    await page.getByRole("heading", { name: "Search" }).waitFor();
  });

  await t.test("an address opens its wallet however it is written", async () => {
    const link = `https://explorer.invalid/mainnet/account/${sender}?tab=coins`;
    for (const text of [
      sender.slice(2).toUpperCase(),
      link,
      `${sender.slice(0, 6)}…${sender.slice(-4)}`,
      sender.slice(20, 32),
    ]) {
      await find(text);
      await page.locator(".profile", { hasText: sender }).waitFor();
    }
  });

  await t.test("a digest opens its card, alone or in a link", async () => {
    await page.setViewportSize(DESKTOP);
    for (const text of [transactionDigest, `https://explorer.invalid/mainnet/tx/${transactionDigest}`]) {
      await find(text);
      await page.locator("#card", { hasText: transactionDigest }).waitFor();
    }
  });

  await t.test("the start of an address lists those that begin so, and says where it looked", async () => {
    await page.setViewportSize(PHONE);
    await find("0xdede");
    await page.getByText("If you meant the address with leading zeros").waitFor();
    const found = await page.locator(".findings a").allTextContents();
    assert.deepEqual(found.sort(), [`0x${"dede".padStart(64, "0")}`, ...[0, 1, 2, 3].map(hotWallet)]);
    await page.getByText("only in the newest 1,000 rounds").waitFor();
    await assertFits(page);
    await page.goto(`${demo.url}/#/wallet/0xdede`);
    await page.getByText("0xdede is read as an address with leading zeros").waitFor();
    await find("no such thing");
    await page.getByText("Nothing was found").waitFor();
  });

  await t.test("a name that is also a kind's word is taken as a name", async () => {
    for (const name of ["Bridge", "Exchange"]) {
      await visit(page, demo, `wallet/${name}`);
      await enter(page.locator("[aria-label=Totals] [data-head=Received] a").first());
      await page.locator("[data-view=table] tr[data-round]").first().waitFor();
      const payees = await page.locator("[data-head=To] bdi").allTextContents();
      assert.equal(payees.length, (await shownRounds(page)).length);
      assert.deepEqual([...new Set(payees)], [name]);
    }
  });

  await t.test("markup in a name stays text", async () => {
    for (const fragment of ["search/b", "flows", `wallet/${encodeURIComponent(MARKUP)}`]) {
      await visit(page, demo, fragment);
      await page.locator("bdi").getByText(MARKUP, { exact: true }).first().waitFor();
      assert.equal(await page.locator("main b").count(), 0);
      await assertFits(page);
    }
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});
