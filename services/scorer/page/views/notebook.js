// The memory's notes.

import { get } from "../data/api.js";
import { aside, fill, h } from "../dom.js";
import { dateTime, linkTo } from "../format.js";
import { pager } from "./refresh.js";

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

/** @param {string} id one note's, or empty for all @returns {import("../main.js").View} */
export function notebookView(id) {
  const list = h("div");
  const pages = pager(async (pageToken) => {
    const { notes, nextPageToken } = await get("notes", id ? { noteIds: id } : { pageToken, pageSize: "30" });
    const none = id ? `The ledger has no note ${id}.` : "No notes yet. They are written as rounds resolve.";
    fill(
      list,
      notes.length > 0 ? h("ul", { class: "notes" }, ...notes.map(noteItem)) : h("p", { class: "empty" }, none),
    );
    return nextPageToken;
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
    aside("What the memory holds about each species. A note never changes: a newer one supersedes it."),
    pages.problem,
    list,
    !id && pages.buttons,
  );
  return { element, update: pages.update };
}
