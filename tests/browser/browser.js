// Opens a page in the headless Chromium on PATH, and records what it asks for and complains of.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after } from "node:test";

import { chromium } from "playwright-core";

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** A file's tests share one browser, but no storage or cache. */
let launched;
after(async () => (await launched)?.close());

function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "install chromium: there is none on PATH");
  return chromium.launch({ executablePath, args: FLAGS });
}

export async function openPage(t, options = {}) {
  const browser = await (launched ??= launch());
  const page = await browser.newPage({ viewport: { width: 1024, height: 700 }, ...options });
  t.after(() => page.close());
  page.setDefaultTimeout(60_000);
  const [errors, requests] = [[], []];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("request", (request) => requests.push(new URL(request.url())));
  return { page, errors, requests };
}

/** Chromium itself logs each request that fails, whatever the page does about it. */
export const withoutFailedRequests = (errors) => errors.filter((error) => !error.startsWith("Failed to load resource"));

export const linkIs = (page, state) => page.locator(`#link[data-state=${state}]`).waitFor();

export const [DESKTOP, PHONE] = [
  { width: 1280, height: 800 },
  { width: 375, height: 700 },
];

export const shownRounds = (page) => page.$$eval("[data-round]", (all) => all.map((one) => one.dataset.round));

/** Loads the page afresh, even if only the fragment differs from the last URL. */
export async function visit(page, server, fragment) {
  await page.goto("about:blank");
  await page.goto(`${server.url}/#/${fragment}`);
}

/** Follows a link or presses a button with the keyboard. */
export const enter = (locator) => locator.press("Enter");

/** Asserts that nothing in the view or the card reaches past the window's sides. */
export async function assertFits(page) {
  // A chart takes its width from a resize observer, which has run once a frame is drawn.
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  const outside = await page.$$eval(":is(header, .sheet, #card[open], .question, .legend) *", (all) =>
    all
      .filter((element) => element.checkVisibility() && !element.closest(".uplot"))
      .filter((element) => element.getBoundingClientRect().right > innerWidth + 1)
      .map((element) => element.outerHTML.slice(0, 100)),
  );
  assert.deepEqual(outside, []);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), "no sideways scroll");
}

/** Presses a download button, and gives the CSV's rows without its head. */
export async function downloadedRows(page, name) {
  const [download] = await Promise.all([page.waitForEvent("download"), enter(page.getByRole("button", { name }))]);
  return (await (await download.createReadStream()).toArray()).join("").trim().split("\n").slice(1);
}
