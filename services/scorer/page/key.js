// Asks for an API key, which stays in this tab's sessionStorage.

import { saveKey, savedKey } from "./data/api.js";
import { byId, setText } from "./dom.js";

/** @returns {Promise<void>} */
export function askForKey() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("key-prompt"));
  const input = /** @type {HTMLInputElement} */ (byId("key"));
  setText(byId("key-refused"), savedKey() ? "The server did not accept that key." : "");
  saveKey(null);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      saveKey(input.validity.valid ? input.value.trim() : null);
      input.value = "";
      resolve();
    };
  });
}
