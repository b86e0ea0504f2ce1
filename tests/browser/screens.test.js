import assert from "node:assert/strict";
import { test } from "node:test";

import { DESKTOP, PHONE, assertFits, openPage, visit } from "./browser.js";
import { startGrownDemo } from "./demo.js";

const LEAST_TEXT_PX = 11;
const NARROW = { width: 320, height: 600 };

const smallText = (page) =>
  page.$$eval(
    "body *",
    (all, least) =>
      all
        .filter((element) => element.checkVisibility() && element.textContent.trim())
        .filter((element) =>
          [null, "::before"].some((part) => parseFloat(getComputedStyle(element, part).fontSize) < least),
        )
        .map((element) => element.outerHTML.slice(0, 100)),
    LEAST_TEXT_PX,
  );

test("every view fits small screens and large text, and has no tiny text", async (t) => {
  const demo = await startGrownDemo(t, { speed: 0.001 });
  const { page, errors } = await openPage(t);
  const [{ call }] = (await demo.get("rounds", { movements: ["MOVEMENT_SWEEP"] })).rounds;
  const devtools = await page.context().newCDPSession(page);
  for (const [fragment, ready] of [
    ["", ".creature"],
    ["table", "tr[data-round]"],
    ["flows", "tr[data-round]"],
    ["scorecard", "main:has(#development td) #leaderboard td"],
    ["notebook", ".note"],
    ["search/exchange", ".findings a"],
    [`wallet/${call.transfer.sender}`, "main:has(.profile dl) tr[data-round]"],
    [`round/${call.roundId}`, ".trace li"],
  ]) {
    await t.test(`/${fragment.split("/")[0]}`, async () => {
      await visit(page, demo, fragment);
      for (const [viewport, standard] of [
        [PHONE, 32],
        [NARROW, 16],
        [PHONE, 16],
        [DESKTOP, 16],
      ]) {
        await page.setViewportSize(viewport);
        await devtools.send("Page.setFontSizes", { fontSizes: { standard } });
        await page.locator(ready).first().waitFor();
        await assertFits(page);
        assert.deepEqual(await smallText(page), []);
      }
    });
  }
  assert.deepEqual(errors, []);
});
