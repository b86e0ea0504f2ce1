// The notes that the memory voted on. Their texts are loaded apart, so the card does not depend on them.

import { get } from "../data/api.js";
import { aside, h, setText } from "../dom.js";
import { noteLink } from "../views/notebook.js";
import { refresher } from "../views/refresh.js";

/** The most that one request may name. */
const MOST_NOTES = 100;
const KEY =
  "Each note counts how often senders moved again after one kind of transfer. Distance is how unlike this transfer " +
  "that kind is, from 0 for the same. Weight is the note's say in the memory's forecast, from 1 down to 0.";

/** @param {Api.Citation[]} citations */
export function citationList(citations) {
  if (citations.length === 0) return { element: aside("The memory cited no note."), update() {} };
  const texts = new Map(citations.map(({ noteId }) => [noteId, aside()]));
  const items = citations.map(({ noteId, tally, distance, weight }) => {
    const vote = ` ${tally.yes} of ${tally.total} moved · distance ${distance.toFixed(2)} · weight ${weight.toFixed(2)}`;
    return h("li", {}, noteLink(noteId), vote, texts.get(noteId));
  });
  const { status, update } = refresher({
    what: "the notes' texts",
    load: () => get("notes", { noteIds: [...texts.keys()].slice(0, MOST_NOTES).join(",") }),
    show: ({ notes }) => notes.forEach(({ noteId, text }) => setText(texts.get(noteId) ?? aside(), text)),
  });
  return {
    element: h("div", { class: "stack" }, aside(KEY), status, h("ul", { class: "citations" }, ...items)),
    update,
  };
}
