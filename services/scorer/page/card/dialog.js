// Opens and closes the dialog that holds a round's card.

import { byId, fill } from "../dom.js";
import { leaveCard } from "../place.js";

const dialog = /** @type {HTMLDialogElement} */ (byId("card"));
const body = byId("card-body");
/** Where the present click, or run of clicks, began. Null if that was before the card opened. @type {EventTarget | null} */
let pressed = null;

/** @param {HTMLElement | undefined} card none closes the dialog */
export function showCard(card) {
  fill(body, card);
  pressed = null;
  if (card) dialog.showModal();
  else dialog.close();
  body.scrollTop = 0;
}

dialog.addEventListener("close", () => body.firstChild && !dialog.open && leaveCard());
dialog.addEventListener("mousedown", (event) => {
  if (event.detail === 1) pressed = event.target;
  else if (!pressed) event.preventDefault();
});
dialog.addEventListener("click", (event) => {
  // The second half of a double click that opened the card must not act on whatever is now under the pointer.
  if (event.detail > 1 && !pressed) event.preventDefault();
  // A click on the backdrop has the dialog as its target. So has a drag that selects text and ends outside.
  else if (event.target === dialog && pressed === dialog) dialog.close();
});
