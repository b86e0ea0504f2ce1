import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, downloadedRows, openPage, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const blendOf = ({ rows }, subset) =>
  rows.find((row) => !row.day && row.subset === subset && row.forecaster === "blend");
const fromWalletRate = ({ differences }) => differences.find(({ baseline }) => baseline === "wallet_rate");

test("the scorecard's verdict", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  const verdictIs = (text) => page.locator("#verdict", { hasText: text }).waitFor();

  await t.test("follows the chosen question and senders, which outlast a reload", async () => {
    async function matches(request, subset) {
      const blend = blendOf(await demo.get("scorecard", request), subset);
      const size = Math.abs(fromWalletRate(blend).brierDifference).toFixed(3);
      await verdictIs(new RegExp(`by ${size} .* on ${blend.rounds} rounds from ${blend.wallets} wallets`));
    }
    await visit(page, demo, "scorecard");
    await matches({}, "all");
    await page.getByLabel("Question").selectOption("The sender makes another large transfer within 60 minutes");
    await page.getByLabel("Senders").selectOption("Seen before");
    await matches({ event: "EVENT_LARGE_MOVE", withinMinutes: 60 }, "seen_before");
    await page.reload();
    await matches({ event: "EVENT_LARGE_MOVE", withinMinutes: 60 }, "seen_before");
  });

  await t.test("names its subset, and the counts and the CSV follow the menus", async () => {
    const request = { coinType: "USDC", neverSeenOnly: true };
    const { counts } = await demo.get("scorecard", request);
    await visit(page, demo, "scorecard?coin=usdc&senders=never_seen");
    const scope = "senders never seen before in USDC";
    await verdictIs(`For ${scope}: `);
    await page.getByText(`Rounds of ${scope}: ${counts.scored} scored`).waitFor();
    const { rounds } = await demo.get("rounds", { ...request, pageSize: 1_000 });
    assert.equal((await downloadedRows(page, `Download CSV (${scope})`)).length, rounds.length);

    await page.getByLabel("Senders").selectOption("Routine");
    const routine = blendOf(await demo.get("scorecard", { coinType: "USDC" }), "routine");
    await page.getByText(`Rounds of routine senders in USDC: ${routine.rounds} scored.`).waitFor();
    const listed = await demo.get("rounds", { coinType: "USDC", routineOnly: true, pageSize: 1_000 });
    assert.equal((await downloadedRows(page, "Download CSV (routine senders in USDC)")).length, listed.rounds.length);
  });

  await t.test("reads the interval of the difference, and prefers the headline", async () => {
    const scorecard = await demo.get("scorecard");
    const blend = blendOf(scorecard, "all");
    for (const [brierDifference, interval, expected] of [
      [
        -0.01,
        { low: -0.016, high: -0.003 },
        "is better than the wallet rate: its error is lower by 0.010 (95% interval 0.003 to 0.016)",
      ],
      [
        0.01,
        { low: 0.003, high: 0.016 },
        "is worse than the wallet rate: its error is higher by 0.010 (95% interval 0.003 to 0.016)",
      ],
      [
        -0.01,
        { low: -0.03, high: 0.01 },
        "not clearly better or worse than the wallet rate: its error is lower by 0.010 (95% interval −0.010 to 0.030)",
      ],
      [-0.01, undefined, "too early to say"],
    ]) {
      const rows = [
        { ...blend, differences: [{ baseline: "wallet_rate", brierDifference, interval, rounds: 100, wallets: 50 }] },
      ];
      const headline = { ...scorecard.headline, rows, counts: scorecard.counts, emptyReason: "" };
      await page.route("**/v1/scorecard?maxDays*", (route) => route.fulfill({ json: { ...scorecard, headline } }));
      await visit(page, demo, "scorecard");
      await verdictIs(expected);
      await page.getByText("This rests on the headline's rounds").waitFor();
    }
    await page.unrouteAll();
  });

  await t.test("the hourly chart forgets a ledger that the server no longer has", async () => {
    const chart = page.locator("#development figure", { hasText: "By hour of chain time" });
    const { counts } = await demo.get("scorecard");
    await visit(page, demo, "scorecard");
    await chart.filter({ hasText: `N = ${counts.scored.toLocaleString("en")}.` }).waitFor();
    // The other ledger covers the same hours, with only one coin's rounds.
    const other = await demo.get("scorecard", { coinType: "SUI" });
    await page.route("**/v1/scorecard*", (route) => route.continue({ url: `${route.request().url()}&coinType=SUI` }));
    const json = { code: "OUT_OF_RANGE", message: "after_cursor: this ledger does not hold it" };
    await page.route("**/v1/calls*", (route) => route.fulfill({ status: 400, json }), { times: 1 });
    await demo.stop();
    await demo.start();
    await chart.filter({ hasText: `N = ${other.counts.scored.toLocaleString("en")}.` }).waitFor();
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a bot's long names stay text and in view, and its score stands beside RIMBA's on the same rounds", async (t) => {
  const bot = "<img/src=x/onerror=alert(1)><b>bold</b>".padEnd(64, "W");
  const model = "m".repeat(64);
  const demo = await startDemo(t, { speed: 30, variables: { RIMBA_ROUND_HORIZON: "1m" } });
  await until("a forecast of the bot's is ranked", async () => {
    const [round] = (await demo.get("rounds", { pageSize: 1 })).rounds;
    if (round)
      await (await demo.post("forecasts", { roundId: round.call.roundId, probability: 0.5, bot, model })).text();
    return (await demo.get("leaderboard")).standings.some(({ forecaster }) => forecaster === bot);
  });
  const { page, errors } = await openPage(t);
  const board = await demo.get("leaderboard");
  // The chain goes on, so the page is given the answer that is compared with.
  await page.route("**/v1/leaderboard*", (route) => route.fulfill({ json: board }));
  const { referenceBrier } = board.standings.find(({ forecaster }) => forecaster === bot);
  for (const viewport of [DESKTOP, PHONE]) {
    await page.setViewportSize(viewport);
    await visit(page, demo, "scorecard");
    const standing = page.locator("#leaderboard tr", { has: page.getByText(bot, { exact: true }), hasText: model });
    assert.equal(
      await standing.locator(`[data-head="RIMBA on the same rounds"]`).textContent(),
      referenceBrier.toFixed(3),
    );
    await page.locator("#development td").first().waitFor();
    assert.equal(await page.locator("#leaderboard :is(img, b)").count(), 0);
    await assertFits(page);
  }
  assert.deepEqual(errors, []);
});
