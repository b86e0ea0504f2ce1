// What each view says while it is loading, empty, refused, failed or offline.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PHONE, assertFits, enter, openPage, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo } from "./demo.js";

/** Field names such as round_id, and method names such as ListRounds. */
const API_WORDS = /\b[a-z]+_[a-z]+\b|\b(List|Get)[A-Z]\w+/;

test("the states of each view", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: PHONE });
  const [{ call }] = (await demo.get("rounds", { state: "ROUND_STATE_PENDING" })).rounds;
  // Each part's fragment and route, what it shows, and what shows even without it.
  const parts = [
    ["table", "rounds?pageSize=100", "tr[data-round]", "h1"],
    ["flows", "flows", ".flows td", "h1"],
    ["scorecard", "scorecard", "#development td", "#leaderboard td"],
    ["scorecard", "leaderboard", "#leaderboard td", "#development td"],
    ["notebook", "notes", ".note", "h1"],
    [`wallet/${call.transfer.sender}`, "wallet", ".profile dl", "tr[data-round]"],
    [`round/${call.roundId}`, "trace", ".trace li", "#card .chance"],
  ];

  await t.test("a part that is slow or fails says so, spares the rest, and can be tried again", async () => {
    for (const [fragment, route, own, rest] of parts) {
      let fail;
      const failing = new Promise((resolve) => (fail = resolve));
      const json = { code: "INTERNAL", message: "page_token: ListRounds broke" };
      await page.route(
        (url) => url.href.includes(`/v1/${route}`),
        (route) => failing.then(() => route.fulfill({ status: 500, json })),
      );
      await visit(page, demo, fragment);
      await page.locator(rest).first().waitFor();
      await page.locator("[data-status=loading]:visible").first().waitFor();
      fail();
      await page.locator("[data-status=failed]", { hasText: "The server could not answer." }).waitFor();
      assert.ok(await page.locator(rest).first().isVisible());
      assert.doesNotMatch(await page.innerText("body"), API_WORDS);
      await page.getByRole("button", { name: "Try again" }).focus();
      await page.unrouteAll();
      await page.keyboard.press("Enter");
      await page.locator(own).first().waitFor();
      assert.doesNotMatch(await page.innerText("body"), API_WORDS);
      await assertFits(page);
    }
  });

  await t.test("a wrong URL gets a sentence and a way back", async () => {
    for (const [fragment, sentence, way] of [
      ["round/nope", "This server has no such round", "See the newest rounds"],
      ["round/%E0", "This server has no such round", "See the newest rounds"],
      ["notebook/nope", "This server has no such note", "All notes"],
      ["notebook?page=nope", "no such page of notes", "See the newest"],
      ["flows?coin=nope", "cannot use one of these filters", "Clear the filters"],
      ["scorecard?question=move-7", "does not forecast that question", "See the main one"],
      ["wallet/nope", "not a Sui address", "Search for it"],
    ]) {
      await visit(page, demo, fragment);
      await page.getByText(sentence).waitFor();
      assert.doesNotMatch(await page.innerText("body"), API_WORDS);
      await enter(page.getByRole("link", { name: way }));
      await page.getByText(sentence).waitFor({ state: "hidden" });
    }
  });

  await t.test("with the server down every view says so, and fills when it is back", async () => {
    await visit(page, demo, `round/${call.roundId}`);
    await page.locator("#card-outcome", { hasText: "left" }).waitFor();
    await demo.stop();
    await page.locator("#card-notice", { hasText: "The server cannot be reached" }).waitFor();
    await page.locator("#card-outcome", { hasText: "Not known yet" }).waitFor();
    for (const fragment of ["round/unknown", ...parts.map(([fragment]) => fragment)]) {
      await page.goto(`${demo.url}/#/${fragment}`);
      const place = fragment.startsWith("round") ? "#card" : "main";
      await page.locator(`${place} [data-status=offline]`).first().waitFor();
    }
    assert.ok(await page.locator("#card .species").isVisible(), "a card shows the call that the page already has");
    await demo.start();
    await page.locator(".trace li").first().waitFor();
    await page.locator("#card-notice").waitFor({ state: "hidden" });
  });

  await t.test("a failed download stops blaming the server once it is back", async () => {
    await visit(page, demo, "table");
    await page.locator("tr[data-round]").first().waitFor();
    await demo.stop();
    await enter(page.getByRole("button", { name: "Download CSV" }));
    await page.getByText("No file was downloaded. The server cannot be reached.").waitFor();
    await demo.start();
    await page.locator("body", { hasNotText: "cannot be reached" }).waitFor();
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("each view of an empty ledger says that it is empty", async (t) => {
  const demo = await startDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t);
  for (const [fragment, sentence] of [
    ["table", "No sightings yet"],
    ["flows", "No large transfer went to or from"],
    ["scorecard", "too early to say"],
    ["notebook", "No notes yet"],
    ["wallet/0xa11ce", "RIMBA has seen no large transfer"],
  ]) {
    await page.goto(`${demo.url}/#/${fragment}`);
    await page.getByText(sentence).waitFor();
  }
  assert.deepEqual(errors, []);
});

test("an open notebook shows its first notes by itself", async (t) => {
  const demo = await startDemo(t, { speed: 60, variables: { RIMBA_NOTES_WRITE_EVERY: "1m" } });
  const { page } = await openPage(t);
  const none = { notes: [], nextPageToken: "" };
  await page.route("**/v1/notes*", (route) => route.fulfill({ json: none }), { times: 1 });
  await visit(page, demo, "notebook");
  await page.getByText("No notes yet").waitFor();
  await page.locator(".note").first().waitFor();
  assert.equal(await page.getByText("No notes yet").count(), 0);
});
