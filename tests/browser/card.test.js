import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, enter, openPage, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const cardIsOpen = (page) => page.$eval("#card", ({ open }) => open);

test("cards and the reader's place", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  const { rounds } = await demo.get("rounds", { state: "ROUND_STATE_YES", pageSize: 1_000 });

  await t.test("a card gives names, dollars, each payee's amount and the move behind a YES", async () => {
    const named = rounds.find(({ call: { transfer } }) => transfer.payer.name && transfer.usdValue);
    await visit(page, demo, `round/${named.call.roundId}`);
    const { payer, usdValue } = named.call.transfer;
    await page.locator(".portrait", { hasText: `From ${payer.name}` }).waitFor();
    assert.ok((await page.textContent(".portrait")).includes(`$${Math.round(usdValue).toLocaleString("en")}`));
    const move = named.resolution.transfer;
    assert.ok(
      (await page.textContent(".verdict")).includes(move.symbol ? `${move.amount} ${move.symbol}` : move.amountRaw),
    );

    const { call } = rounds.find(({ call }) => call.transfer.payees.length > 1);
    await page.setViewportSize(PHONE);
    await visit(page, demo, `round/${call.roundId}`);
    await page.locator(".verdict").waitFor();
    const shown = await page.locator("#card article > div > dl .payees li > span:last-child").allTextContents();
    const { payees, decimals } = call.transfer;
    assert.deepEqual(
      shown.map(parseFloat),
      payees.map(({ amountRaw }) => amountRaw / 10 ** decimals),
    );
    await assertFits(page);
    const [close, body] = [
      await page.getByText("Close", { exact: true }).boundingBox(),
      await page.locator("#card-body").boundingBox(),
    ];
    assert.ok(close.y + close.height <= body.y, "Close covers no text");
    await page.setViewportSize(DESKTOP);
  });

  await t.test("a deposit's card gives the chance of a hub, and a trace whose hops open", async () => {
    const sweeps = await demo.get("rounds", { movements: ["MOVEMENT_SWEEP"] });
    const sweep = sweeps.rounds.find(({ call }) => call.transfer.source).call;
    const { hops } = await demo.get("trace", { roundId: sweep.roundId });
    const { call } = (await demo.get("round", { roundId: hops.find(({ depth }) => depth === -1).roundId })).round;
    await visit(page, demo, `round/${sweep.roundId}`);
    const movement = page.locator(".movement", { hasText: /^Sweep\..* passes on money from .* inferred$/ });
    assert.equal(await movement.getByRole("link").getAttribute("title"), sweep.transfer.source.address);
    await enter(page.locator(".trace [data-depth='-1'] a").first());
    await page.locator("#card", { hasText: call.transfer.transactionDigest }).waitFor();
    const { probability } = call.outlook.find(({ event }) => event === "EVENT_REACH_HUB");
    const chance = await page.locator(".chance", { hasText: "pays a hub" }).locator("strong").textContent();
    assert.ok(Math.abs(parseFloat(chance.replace(/[<>]/, "")) - probability * 100) <= 1);
    await page.locator(`.trace [data-depth='1'] a[href$="${sweep.roundId}"]`).waitFor();
    await page.getByText(/\d.* reached a hub\./).waitFor();
  });

  await t.test("a card says when a transfer is unpriced, its price is old, or it is part of a flood", async () => {
    const [round] = rounds.slice(-1);
    for (const [call, transfer, words, ledToFlood] of [
      [{}, { usdValue: undefined }, "unpriced"],
      [{}, { usdValue: 1_200, priceAge: "10800s" }, "$1,200 at a price 3 h old"],
      [{ flood: true }, {}, "Such a flood is in no score"],
      [{}, {}, "began a flood within the hour", true],
    ]) {
      const changed = { ...round.call, ...call, transfer: { ...round.call.transfer, ...transfer } };
      const json = { round: { ...round, call: changed, ledToFlood } };
      await page.route("**/v1/round?*", (route) => route.fulfill({ json }));
      await visit(page, demo, `round/${round.call.roundId}`);
      await page.locator("#card", { hasText: words }).waitFor();
      // Long enough for a redraw from the stream's copy of the round.
      await page.waitForTimeout(600);
      assert.equal(await page.getByText("began a flood").isVisible(), ledToFlood ?? false);
    }
    await page.unrouteAll();
  });

  await t.test("cited notes are folded away, and Back from one returns to the same place in the card", async () => {
    const { call } = rounds.find(({ call }) => call.citations.length > 0);
    const { noteId, tally } = call.citations.at(-1);
    const [{ species }] = (await demo.get("notes", { noteIds: [noteId] })).notes;
    const [note, scroll] = [
      page.locator(".citations li").last(),
      () => page.$eval("#card-body", (body) => body.scrollTop),
    ];
    for (const viewport of [PHONE, DESKTOP]) {
      await page.setViewportSize(viewport);
      await visit(page, demo, `round/${call.roundId}`);
      await page.locator(".trace").waitFor();
      assert.ok(await note.isHidden());
      await enter(page.getByText("The memory cited"));
      await note.getByText(`${species}.`).waitFor();
      assert.ok((await note.innerText()).includes(`${tally.yes} of ${tally.total} moved`));
      await note.getByRole("link").focus();
      const before = await scroll();
      await page.keyboard.press("Enter");
      await page.getByRole("link", { name: "All notes" }).waitFor();
      await page.goBack();
      await note.locator("a:focus").waitFor();
      assert.ok(before > 0);
      assert.equal(await scroll(), before);
    }
  });

  await t.test("closing a card adds no history entry, and returns the focus to its row", async () => {
    await visit(page, demo, "notebook");
    await page.goto(`${demo.url}/#/table?state=yes`);
    const link = page.locator("tr[data-round] a").first();
    await enter(link);
    await page.locator("#card .verdict").waitFor();
    assert.match(await page.title(), /^Round of .* · RIMBA$/);
    await page.keyboard.press("Escape");
    await page.waitForURL(/table\?state=yes$/);
    assert.ok(await link.evaluate((link) => link === document.activeElement));

    await enter(link);
    await page.locator("#card .verdict").waitFor();
    await page.reload();
    await enter(page.getByRole("button", { name: "Close" }));
    await page.waitForURL(/table\?state=yes$/);
    await page.goBack();
    await page.locator(".note").first().waitFor();
    assert.equal(await page.title(), "Notebook · RIMBA");
  });

  await t.test("only a plain click on the backdrop closes a card", async () => {
    await visit(page, demo, "table");
    const { x, y } = await page.locator("tr[data-round] a").first().boundingBox();
    await page.mouse.click(x + 5, y + 5);
    await page.locator("#card .species").waitFor();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    assert.ok(await cardIsOpen(page), "after a double click");
    await page.hover("#card .species");
    await page.mouse.down();
    await page.mouse.move(100, 400);
    await page.mouse.up();
    assert.ok(await cardIsOpen(page), "after selecting text");
    await page.mouse.click(100, 400);
    await page.waitForURL(/table$/);
  });

  await t.test("Back from a note returns to the same page of notes, and the same link", async () => {
    await visit(page, demo, "notebook");
    await enter(page.getByRole("link", { name: "Older" }));
    await page.getByRole("link", { name: "Newest" }).waitFor();
    const link = page.locator(".note .title a").last();
    const id = await link.textContent();
    await enter(link);
    await page.getByRole("link", { name: "All notes" }).waitFor();
    await page.goBack();
    await page.locator(".note a:focus", { hasText: id }).waitFor();
    assert.equal(await link.textContent(), id);
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("the outlook fills in as it is graded, and the outcome shows on a scrolled card", async (t) => {
  const demo = await startDemo(t, { speed: 400 });
  const { page, errors } = await openPage(t, { viewport: PHONE, reducedMotion: "reduce" });
  await visit(page, demo, "table");
  await page.locator("tr[data-round]").first().waitFor();
  const transfer = { sender: "0xa11ce", coinType: "SUI", amount: "500", recipients: ["0xb0b"] };
  const { call } = await demo.get("predict", { ...transfer, track: true, requestId: "outlook" });
  await page.goto(`${demo.url}/#/round/${call.roundId}`);
  await page.locator(".outlook [data-state=pending]").first().waitFor();
  await page.keyboard.press("End");
  await page.locator("#card-outcome", { hasText: "Stayed" }).waitFor();
  const states = () => page.$$eval(".outlook li", (all) => all.map(({ dataset }) => dataset.state));
  await until("every chance is graded", async () => !(await states()).includes("pending"));
  assert.deepEqual(
    await states(),
    call.outlook.map(() => "no"),
  );
  assert.ok(await page.$eval("#card-body", ({ scrollTop }) => scrollTop > 0), "the keyboard scrolls the card");
  assert.ok((await page.locator("#card-outcome").boundingBox()).y >= 0);

  await enter(page.locator(".portrait a").first());
  await page.getByText("Nor is a transfer that a bot described").waitFor();
  await page.locator(`.sheet:has(form) tr[data-round="${call.roundId}"]`, { hasText: "tracked" }).waitFor();
  assert.deepEqual(errors, []);
});
