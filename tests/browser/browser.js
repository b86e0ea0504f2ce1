// Opens a page in the headless Chromium on PATH, and records what it asks for and complains of.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

import { chromium } from "playwright-core";

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

export async function openPage(t, options = {}) {
  const executablePath = process.env.PATH.split(delimiter)
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "install chromium: there is none on PATH");
  const browser = await chromium.launch({ executablePath, args: FLAGS });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1024, height: 700 }, ...options });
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
