// The memory's notes.

import { get } from "../data/api.js";
import { aside, h, isAimedAt, refill } from "../dom.js";
import { dateTime, linkTo } from "../format.js";
import { pager } from "./pager.js";
import { refresher } from "./refresh.js";

const REFRESH_MS = { empty: 3_000, filled: 15_000 };

/** @type {Record<string, string>} */
const STATES = {
  NOTE_STATE_LOCAL: "In local memory",
  NOTE_STATE_PENDING: "On its way to Walrus",
  NOTE_STATE_STORED: "Stored in Walrus",
  NOTE_STATE_FAILED: "Not stored",
};

/** @param {string} id */
export const noteLink = (id) => h("a", { class: "id", href: linkTo("notebook", id) }, id);

/** @param {Api.Note} note */
function noteItem({ noteId, text, tally, state, recordedAt, blobId, error, supersedes, supersededBy }) {
  return h(
    "li",
    { class: supersededBy ? "note superseded" : "note" },
    h("div", { class: "title" }, noteLink(noteId), h("strong", {}, `${tally.yes} of ${tally.total} moved`)),
    h("p", { class: "prose" }, text),
    aside(`${STATES[state] ?? state} · ${dateTime(recordedAt)}`),
    blobId && h("p", { class: "aside" }, "Walrus blob ", h("span", { class: "id" }, blobId)),
    error && h("p", { class: "warning" }, error),
    supersedes.length > 0 &&
      h("p", { class: "aside" }, "Supersedes", ...supersedes.flatMap((id) => [" ", noteLink(id)])),
    supersededBy && h("p", { class: "aside" }, "Superseded by ", noteLink(supersededBy)),
  );
}

/** @param {import("../main.js").Asked} asked with one note's id, or none for all @returns {import("../main.js").View} */
export function notebookView({ id, query }) {
  const [list, empty, pages] = [h("ul", { class: "notes" }), h("p", { class: "empty" }), pager(query)];
  const content = h("div", { class: "stack" }, list, empty, pages.element);
  const unknown = "This server has no such note.";
  const notes = refresher({
    what: id ? "the note" : "the notes",
    content,
    load: () => get("notes", id ? { noteIds: id } : { pageToken: query.get("page") ?? "", pageSize: "30" }),
    show({ notes, nextPageToken }) {
      refill(list, ...notes.map(noteItem));
      empty.textContent = notes.length > 0 ? "" : id ? unknown : "No notes yet. They are written as rounds resolve.";
      pages.show(nextPageToken);
    },
    every: () => (isAimedAt(list) ? Infinity : list.firstChild ? REFRESH_MS.filled : REFRESH_MS.empty),
    refused: () =>
      id ? [unknown] : ["This server has no such page of notes.", h("a", { href: "#/notebook" }, "See the newest")],
  });
  const element = h(
    "section",
    { class: "sheet" },
    h(
      "div",
      { class: "title" },
      h("h1", {}, "Notebook"),
      id && h("a", { class: "button", href: "#/notebook" }, "All notes"),
    ),
    aside(
      "RIMBA's memory. Each note counts how often the senders of one species, or kind of transfer, moved again. ",
      "A note never changes: a newer one supersedes it.",
    ),
    notes.status,
    content,
  );
  return { element, title: () => (id ? `Note ${id}` : "Notebook"), update: notes.update };
}
