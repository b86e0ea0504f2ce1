import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, enter, linkIs, openPage, shownRounds, withoutFailedRequests } from "./browser.js";
import { KEY, startDemo, startGrownDemo, temporaryFolder, until } from "./demo.js";

const SHORT_ROUNDS = { RIMBA_ROUND_HORIZON: "3m" };
const newestRound = async (demo) => (await demo.get("rounds", { pageSize: 1 })).rounds[0];

/** The id of an open round whose creature came after this was called. */
async function arrival(page) {
  const earlier = await shownRounds(page);
  const found = await page.waitForFunction((earlier) => {
    const open = [...document.querySelectorAll(".creature[data-state=pending]")];
    const creature = open.find((one) => !earlier.includes(one.dataset.round));
    creature?.focus({ focusVisible: true });
    return creature?.dataset.round;
  }, earlier);
  return found.jsonValue();
}

test("a call arrives and resolves, its card and the scorecard open, and the page survives a restart", async (t) => {
  const demo = await startDemo(t, { dataDir: temporaryFolder(), variables: SHORT_ROUNDS });
  const { page, errors, requests } = await openPage(t);
  await page.goto(demo.url);
  await linkIs(page, "connected");

  const id = await arrival(page);
  const { round } = await demo.get("resolve", { roundId: id, wait: "60s" });
  const state = round.state.replace("ROUND_STATE_", "");
  const tag = state === "YES" ? /Moved.*%\?? to move/ : /Stayed.*%\?? to move/;
  await page.locator(`.creature[data-round="${id}"][data-state=${state.toLowerCase()}]`, { hasText: tag }).waitFor();
  assert.equal(await page.textContent("h1"), "Will the sender move again within 3 minutes?");

  await page.keyboard.press("Enter");
  await page.locator("#card .verdict", { hasText: state }).waitFor();
  assert.equal(page.url(), `${demo.url}/#/round/${id}`);
  assert.ok((await page.textContent("#card")).includes(round.call.species.slice(1)));
  assert.equal(await page.locator("#card .forecasts li").count(), 5);
  assert.equal(await page.locator("#card a[href^=http]").count(), 0, "a simulated chain has no explorer");
  await page.keyboard.press("Escape");
  await page.waitForURL(`${demo.url}/`);

  await page.click("#to-scorecard");
  await page.locator("#development td", { hasText: "RIMBA" }).waitFor();
  await page.locator("#development figure", { hasText: /lower is better\. It covers 2.* UTC\. N = [1-9]/ }).waitFor();
  assert.equal(await page.locator("#development canvas:visible").count(), 2);
  await page.locator("#kind", { hasText: "Simulated data" }).waitFor();
  await page.click("#to-reef");
  assert.deepEqual(errors, []);

  const lists = () => requests.filter((url) => url.pathname === "/v1/rounds").length;
  const listsBefore = lists();
  await demo.stop();
  await linkIs(page, "reconnecting");
  await demo.start();
  await linkIs(page, "connected");
  await arrival(page);
  assert.equal(lists(), listsBefore, "it resumes from its cursor");

  await page.click("#to-table");
  const missed = (await demo.get("rounds", { pageSize: 30 })).rounds.map(({ call }) => call.roundId);
  for (const id of missed) await page.locator(`tr[data-round="${id}"]`).waitFor();
  assert.deepEqual(withoutFailedRequests(errors), []);
  assert.deepEqual([...new Set(requests.map((url) => url.origin))], [demo.url]);
});

test("a restart on another ledger leaves none of the old rounds", async (t) => {
  const demo = await startDemo(t);
  const { page, errors } = await openPage(t, { reducedMotion: "reduce" });
  await page.goto(demo.url);
  await page.locator("tr[data-round]").nth(2).waitFor();
  assert.equal(await page.locator(".reef").count(), 0, "reduced motion shows the table");
  await page.getByText("Will the sender move again within 15 minutes?").waitFor();
  await demo.stop();
  const old = await shownRounds(page);
  // The page then has the new ledger's window well before it has its stream.
  await page.route("**/v1/calls*", (route) => setTimeout(() => route.continue().catch(() => {}), 1_000));
  await demo.start(2);
  const { call } = await until("the new ledger has a round", () => newestRound(demo));
  await page.locator(`tr[data-round="${call.roundId}"]`).waitFor();
  assert.deepEqual(
    (await shownRounds(page)).filter((id) => old.includes(id)),
    [],
  );
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("routine senders are marked on the reef, and stay hidden after a reload and in the table", async (t) => {
  const demo = await startGrownDemo(t, { speed: 60 });
  const { page, errors } = await openPage(t, { viewport: PHONE });
  await page.goto(demo.url);
  const routine = page.locator(".creature.routine", { hasText: "↻" });
  const roundId = await routine.first().getAttribute("data-round");
  assert.ok((await demo.get("round", { roundId })).round.call.routine);
  await assertFits(page);
  await page.getByLabel("Hide routine senders").press("Space");
  assert.equal(await routine.count(), 0);
  await page.reload();
  await page.locator(".creature").nth(5).waitFor();
  assert.equal(await routine.count(), 0);
  assert.ok(await page.getByLabel("Hide routine senders").isChecked());
  await enter(page.locator("#to-table"));
  await page.locator("tr[data-round]").first().waitFor();
  assert.equal(await page.locator(".mark", { hasText: "routine" }).count(), 0);
  await enter(page.locator("#to-reef"));
  assert.ok(await page.getByLabel("Hide routine senders").isChecked());
  assert.deepEqual(errors, []);
});

test("the reef can hide sweeps, internal moves and floods", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t, { viewport: DESKTOP });
  // The simulated chain has no flood, and may have no sweep open now.
  const list = await demo.get("rounds", { pageSize: 4 });
  const rounds = ["SWEEP", "INTERNAL", "OTHER", "DEPOSIT"].map((name, i) => {
    const [{ call }, movement] = [list.rounds[i], `MOVEMENT_${name}`];
    const payees = [{ ...call.transfer.payees[0], movement }];
    const transfer = { ...call.transfer, sender: `0x${String(i).repeat(64)}`, movement, payees };
    return { call: { ...call, transfer, flood: name === "OTHER" }, state: "ROUND_STATE_PENDING", outlook: [] };
  });
  // Like one from the stream, this round does not say that it led up to the flood.
  const flood = rounds[2];
  const earlier = { ...flood.call.transfer, checkpoint: String(flood.call.transfer.checkpoint - 1) };
  rounds.splice(3, 0, { ...flood, call: { ...flood.call, roundId: "lead-up", transfer: earlier, flood: false } });
  const ids = rounds.map(({ call }) => call.roundId);
  await page.route("**/v1/rounds?*", (route) => route.fulfill({ json: { ...list, rounds, nextPageToken: "" } }));
  await page.goto(demo.url);
  await page.locator(".creature").nth(4).waitFor();
  await page.getByLabel("Hide sweeps and internal moves").press("Space");
  assert.deepEqual((await shownRounds(page)).sort(), ids.slice(2).sort());
  await page.getByLabel("Hide floods").press("Space");
  assert.deepEqual(await shownRounds(page), ids.slice(4));
  await page.getByLabel("Hide sweeps and internal moves").press("Space");
  assert.equal((await shownRounds(page)).length, 3);
  assert.deepEqual(errors, []);
});

test("a server with keys asks for one, refuses a wrong one, and gives the CSV with the right one", async (t) => {
  const demo = await startDemo(t, { variables: { RIMBA_API_KEYS: `reader:${KEY}` } });
  const { call } = await until("there is a round", () => newestRound(demo));
  const { page, errors, requests } = await openPage(t);
  await page.goto(`${demo.url}/#/table`);
  await page.fill("#key", KEY);
  await page.press("#key", "Escape");
  await page.getByText("Enter a key to see the rounds").waitFor();
  assert.equal(await page.evaluate(() => sessionStorage.length), 0, "Escape does not submit the key");
  await enter(page.getByRole("button", { name: "Enter a key" }));
  await page.$eval("#key-prompt", (prompt) => prompt.addEventListener("close", () => (window.promptClosed = true)));
  await page.fill("#key", "not-the-key");
  await page.press("#key", "Enter");
  await page.getByText("did not accept that key").waitFor();
  assert.equal(await page.evaluate(() => window.promptClosed), undefined, "the prompt stays open until a key works");
  assert.deepEqual(await shownRounds(page), []);
  await page.fill("#key", KEY);
  await page.press("#key", "Enter");
  await linkIs(page, "connected");

  await page.reload();
  await linkIs(page, "connected");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
  const csv = readFileSync(await download.path(), "utf8");
  assert.ok(csv.includes("round_id,") && csv.includes(call.roundId));
  assert.deepEqual(await page.evaluate(() => [Object.values(sessionStorage), localStorage.length]), [[KEY], 0]);
  assert.ok(!requests.some((url) => url.href.includes(KEY)));
  assert.deepEqual(withoutFailedRequests(errors), []);
});

test("a page that waits for a key opens once the server needs none", async (t) => {
  const variables = { RIMBA_API_KEYS: `reader:${KEY}` };
  const demo = await startDemo(t, { variables });
  const { page } = await openPage(t, { viewport: PHONE, reducedMotion: "reduce" });
  await page.goto(demo.url);
  await page.locator("#key").waitFor();
  await demo.stop();
  delete variables.RIMBA_API_KEYS;
  await demo.start();
  await page.locator("tr[data-round]").first().waitFor();
  assert.ok(await page.locator("#key").isHidden());
});

test("an empty ledger says so, and a hidden tab stops listening until it is shown", async (t) => {
  const demo = await startDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t);
  await page.goto(demo.url);
  await page.getByText("No sightings yet").waitFor();
  await page.locator("#link", { hasText: /Connected|Stale/ }).waitFor();
  const isStream = (request) => request.url().includes("/v1/calls");
  // Headless Chromium has no tab to put in front.
  const hide = (value) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await Promise.all([page.waitForEvent("requestfailed", isStream), hide(true)]);
  assert.equal(
    await page.evaluate(() => document.getAnimations().filter((one) => one.playState === "running").length),
    0,
  );
  await Promise.all([page.waitForRequest(isStream), hide(false)]);
  assert.deepEqual(errors, []);
});

test("answers rewritten as mainnet's show the headline label, the lag, the gaps and the explorer", async (t) => {
  const demo = await startDemo(t);
  const round = await until(
    "a sender moves",
    async () => (await demo.get("rounds", { state: "ROUND_STATE_YES" })).rounds[0],
  );
  const status = await demo.get("status");
  const chain = { ...status.chain, stream: "tatum" };
  const { page } = await openPage(t, { reducedMotion: "reduce" });
  const mainnet = {
    ...status,
    chain,
    currentLabels: status.headlineLabels,
    serverTime: new Date(Date.parse(chain.checkpointTime) + 600_000),
    explorerUrl: "https://explorer.invalid/tx/{digest}",
    gapCount: 1,
    gaps: [{ firstCheckpoint: "1000", lastCheckpoint: "1200", reason: "<i>pruned</i>" }],
  };
  await page.route("**/v1/status*", (route) => route.fulfill({ json: mainnet }));
  // The stream stays silent after its heartbeat, as a routed one cannot.
  await page.addInitScript(
    (heartbeat) => {
      const real = fetch;
      const start = (stream) => stream.enqueue(new TextEncoder().encode(`data: ${JSON.stringify(heartbeat)}\n\n`));
      window.fetch = async (url, init) =>
        url.includes("v1/calls") ? new Response(new ReadableStream({ start })) : real(url, init);
    },
    { cursor: "0", heartbeat: { chain }, chain },
  );
  await page.goto(`${demo.url}/#/round/${round.call.roundId}`);
  const move = await page.getAttribute("#card .verdict a[target]", "href");
  assert.equal(move, `https://explorer.invalid/tx/${round.resolution.transactionDigest}`);
  await page.keyboard.press("Escape");
  await page.waitForURL(`${demo.url}/#/`);
  assert.equal(await page.textContent("#kind"), "Headline data");
  assert.match(await page.textContent("#lag"), /10 min behind the chain/);
  await page.getByText("1 gap").click();
  assert.match(await page.innerText("#gap-list"), /1,000 to 1,200.*<i>pruned<\/i>/);
});

test("the files have their types and a strict policy, and are revalidated", async (t) => {
  const demo = await startDemo(t);
  for (const [path, type] of [
    ["/", "text/html"],
    ["/page/main.js", "text/javascript"],
    ["/page/page.css", "text/css"],
  ]) {
    const { headers } = await fetch(demo.url + path);
    assert.equal(headers.get("content-type"), `${type}; charset=utf-8`);
    assert.equal(headers.get("x-content-type-options"), "nosniff");
    assert.equal(headers.get("cache-control"), "no-cache");
    assert.match(headers.get("content-security-policy"), /^default-src 'none'; script-src 'self';/);
    const again = (tag) => fetch(demo.url + path, { headers: { "if-none-match": tag } });
    assert.equal((await again(headers.get("etag"))).status, 304);
    assert.equal((await again('"older"')).status, 200);
  }
});
