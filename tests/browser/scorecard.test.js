import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, openPage, visit, withoutFailedRequests } from "./browser.js";
import { startDemo, startGrownDemo, until } from "./demo.js";

const blendOf = ({ rows }, subset) =>
  rows.find((row) => !row.day && row.subset === subset && row.forecaster === "blend");
const fromFrequency = ({ differences }) => differences.find(({ baseline }) => baseline === "frequency");

test("the scorecard's verdict", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  const verdictIs = (text) => page.locator("#verdict", { hasText: text }).waitFor();

  await t.test("follows the chosen question and senders, which outlast a reload", async () => {
    async function matches(request, subset) {
      const blend = blendOf(await demo.get("scorecard", request), subset);
      const size = Math.abs(fromFrequency(blend).brierDifference).toFixed(3);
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

  await t.test("reads the interval of the difference, and prefers the headline", async () => {
    const scorecard = await demo.get("scorecard");
    const blend = blendOf(scorecard, "all");
    for (const [brierDifference, interval, expected] of [
      [
        -0.01,
        { low: -0.016, high: -0.003 },
        "is better than the frequency table: its error is lower by 0.010 (95% interval 0.003 to 0.016)",
      ],
      [
        0.01,
        { low: 0.003, high: 0.016 },
        "is worse than the frequency table: its error is higher by 0.010 (95% interval 0.003 to 0.016)",
      ],
      [
        -0.01,
        { low: -0.03, high: 0.01 },
        "not clearly better or worse than the frequency table: its error is lower by 0.010 (95% interval −0.010 to 0.030)",
      ],
      [-0.01, undefined, "too early to say"],
    ]) {
      const rows = [{ ...blend, differences: [{ baseline: "frequency", brierDifference, interval }] }];
      const headline = { ...scorecard.headline, rows, counts: scorecard.counts, emptyReason: "" };
      await page.route("**/v1/scorecard?maxDays*", (route) => route.fulfill({ json: { ...scorecard, headline } }));
      await visit(page, demo, "scorecard");
      await verdictIs(expected);
      await page.getByText("This rests on the headline's rounds").waitFor();
    }
  });
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a bot's long name stays text, and pushes no figure out of view", async (t) => {
  const bot = "<img/src=x/onerror=alert(1)><b>bold</b>".padEnd(64, "W");
  const demo = await startDemo(t, { speed: 30, variables: { RIMBA_ROUND_HORIZON: "1m" } });
  await until("a forecast of the bot's is ranked", async () => {
    const [round] = (await demo.get("rounds", { pageSize: 1 })).rounds;
    if (round) await (await demo.post("forecasts", { roundId: round.call.roundId, probability: 0.5, bot })).text();
    return (await demo.get("leaderboard")).standings.some(({ forecaster }) => forecaster === bot);
  });
  const { page, errors } = await openPage(t);
  for (const viewport of [DESKTOP, PHONE]) {
    await page.setViewportSize(viewport);
    await visit(page, demo, "scorecard");
    await page.locator("#leaderboard").getByText(bot, { exact: true }).waitFor();
    await page.locator("#development td").first().waitFor();
    assert.equal(await page.locator("#leaderboard :is(img, b)").count(), 0);
    await assertFits(page);
  }
  assert.deepEqual(errors, []);
});
