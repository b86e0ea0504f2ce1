// Runs each example against the demo. scripts/check-web builds them first.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { KEY, run, startDemo, temporaryFolder, until } from "../tests/browser/demo.js";

const here = (path) => join(import.meta.dirname, path);
const BOTS = {
  python: [process.env.RIMBA_TEST_PYTHON, here("python/bot.py")],
  typescript: [
    process.execPath,
    "--import",
    here("typescript/node_modules/tsx/dist/loader.mjs"),
    here("typescript/bot.ts"),
  ],
  rust: [here("../target/example/debug/rimba-example-bot")],
};

const prints = (running, pattern) =>
  until(`the bot prints ${pattern}`, () => {
    assert.ok(!running.hasEnded(), `the bot ended: ${running.output}`);
    return running.output.match(pattern);
  });

/** Waits for a call that the demo has not yet made. */
async function nextCall(demo) {
  const newest = async () => (await demo.get("rounds", { pageSize: 1 })).rounds[0]?.call;
  const last = await newest();
  return until("there is a new call", async () => {
    const call = await newest();
    return call?.roundId !== last?.roundId && call;
  });
}

async function check(t, command) {
  const variables = { RIMBA_ROUND_HORIZON: "1m", RIMBA_API_KEYS: `example:${KEY}` };
  const demo = await startDemo(t, { speed: 30, dataDir: temporaryFolder(), variables });
  const cursorFile = join(temporaryFolder(), "bot.cursor");
  const bot = (args, key = KEY) => run(t, [...command, ...args], { RIMBA_SERVER: demo.grpcUrl, RIMBA_API_KEY: key });
  await nextCall(demo);

  await t.test("predicts, and then resolves", async () => {
    const predict = bot(["predict", "0xa11ce", "SUI", "500000000000"]);
    assert.equal(await predict.ended, 0, predict.output);
    assert.match(predict.output, /^call (\S+) [01]\.\d\d .*SUI transfer.*\noutcome \1 ROUND_STATE_NO$/m);
  });

  await t.test("resumes from its saved cursor, skips what has expired, and outlives the server", async () => {
    const first = bot(["follow", cursorFile]);
    await prints(first, /^call [^]*^call /m);
    await first.stop();
    const handled = first.output.match(/^call (\S+)/m)[1];
    const missed = await nextCall(demo);
    await until("the missed call expires", async () => {
      const { chain } = await demo.get("status");
      return Date.parse(chain.checkpointTime) > Date.parse(missed.deadline) + 10_000;
    });

    const second = bot(["follow", cursorFile]);
    await prints(second, new RegExp(`^skipped ${missed.roundId}$`, "m"));
    assert.ok(!second.output.includes(handled));
    for (const signal of ["SIGTERM", "SIGKILL"]) {
      second.output = "";
      await demo.stop(signal);
      await prints(second, /^retry in /m);
      await demo.start();
      await prints(second, /^retry in [^]*^call /m);
    }
    await second.stop();
  });

  await t.test("submits forecasts", async () => {
    const forecast = bot(["forecast", cursorFile]);
    await prints(forecast, /^accepted \S+ as example$/m);
    await forecast.stop();
  });

  await t.test("stops on a wrong key, and on a cursor that the ledger does not hold", async () => {
    const stranger = bot(["follow", cursorFile], "not-the-key");
    assert.equal(await stranger.ended, 1);
    assert.match(stranger.output, /the key is not one of this server's/);
    writeFileSync(cursorFile, readFileSync(cursorFile, "utf8").replace(/^\d+/, "999999"));
    const lost = bot(["follow", cursorFile]);
    assert.equal(await lost.ended, 1);
    assert.match(lost.output, /this ledger does not hold/);
  });
}

/** At this horizon and speed a call is live for two minutes, which is ample for a bot to start. */
async function checkReplayedCalls(t) {
  const demo = await startDemo(t, { speed: 30, variables: { RIMBA_ROUND_HORIZON: "1h" } });
  const { cursor } = await demo.get("rounds", { pageSize: 1 });
  const missed = await nextCall(demo);
  for (const [language, command] of Object.entries(BOTS)) {
    await t.test(`in ${language}`, async (t) => {
      const cursorFile = join(temporaryFolder(), "bot.cursor");
      writeFileSync(cursorFile, cursor);
      const bot = run(t, [...command, "follow", cursorFile], { RIMBA_SERVER: demo.grpcUrl });
      const [, word] = await prints(bot, new RegExp(`^(\\w+) ${missed.roundId}`, "m"));
      assert.equal(word, "call");
    });
  }
}

test("the example bot acts on a call that it missed and that is still live", { timeout: 120_000 }, checkReplayedCalls);

test("the example bot", { concurrency: true, timeout: 180_000 }, async (t) => {
  const inLanguage = ([language, command]) => t.test(`in ${language}`, { concurrency: 1 }, (t) => check(t, command));
  await Promise.all(Object.entries(BOTS).map(inLanguage));
});
