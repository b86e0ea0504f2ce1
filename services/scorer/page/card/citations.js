// The notes that the memory voted on. They are folded away, and their species are loaded only when they are asked for.

import { get } from "../data/api.js";
import { aside, h, setText } from "../dom.js";
import { counted, sentence } from "../format.js";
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
  const texts = new Map(citations.map(({ noteId }) => [noteId, h("p", { class: "prose" })]));
  const items = citations.map(({ noteId, tally, distance, weight }) => {
    const vote = ` · distance ${distance.toFixed(2)} · weight ${weight.toFixed(2)} · `;
    const moved = h("strong", {}, `${tally.yes} of ${tally.total} moved`);
    return h("li", {}, texts.get(noteId), aside(moved, vote, noteLink(noteId)));
  });
  const { status, update } = refresher({
    what: "the notes' texts",
    load: () => get("notes", { noteIds: [...texts.keys()].slice(0, MOST_NOTES).join(",") }),
    show: ({ notes }) =>
      notes.forEach(({ noteId, species }) => setText(texts.get(noteId) ?? aside(), `${sentence(species)}.`)),
  });
  const element = h(
    "details",
    { id: "citations" },
    h("summary", {}, `The memory cited ${counted(citations.length, "note")}`),
    h("div", { class: "stack" }, aside(KEY), status, h("ul", { class: "citations" }, ...items)),
  );
  return { element, update: () => void (element.open && update()) };
}
