// Asks for an API key, which stays in this tab's sessionStorage.

import { checkKey, explain, refusalCode, saveKey, savedKey } from "./data/api.js";
import { byId, setText } from "./dom.js";

const REFUSED = "The server did not accept that key.";
const RECHECK_MS = 5_000;
const UNREACHED = explain(undefined);
const dialog = /** @type {HTMLDialogElement} */ (byId("key-prompt"));
const input = /** @type {HTMLInputElement} */ (byId("key"));
const problem = byId("key-refused");

export const openKeyPrompt = () => dialog.showModal();

/** Resolves once the server has accepted a key, or needs none any more. The reader may close the prompt and reopen it before that. */
export function askForKey() {
  setText(problem, savedKey() ? REFUSED : "");
  saveKey(null);
  openKeyPrompt();
  return /** @type {Promise<void>} */ (
    new Promise((resolve) => {
      const recheck = setInterval(async () => {
        try {
          await checkKey(null);
          finish();
        } catch (error) {
          if (refusalCode(error) && problem.textContent === UNREACHED) setText(problem, "");
        }
      }, RECHECK_MS);
      function finish() {
        clearInterval(recheck);
        dialog.close();
        resolve();
      }
      dialog.onsubmit = async (event) => {
        event.preventDefault();
        const key = input.value.trim();
        setText(problem, "Checking the key…");
        try {
          await checkKey(key);
        } catch (error) {
          setText(problem, refusalCode(error) === "UNAUTHENTICATED" ? REFUSED : explain(error));
          input.select();
          return;
        }
        saveKey(key);
        finish();
      };
    })
  );
}

byId("key-cancel").onclick = () => dialog.close();
dialog.onclose = () => {
  input.value = "";
  setText(problem, "");
};
