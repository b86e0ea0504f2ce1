// The links between a list's pages. Each page has a URL, so Back and reload return to it.

import { h } from "../dom.js";
import { withQuery } from "../place.js";

/** @param {URLSearchParams} query */
export function pager(query) {
  const [newest, older] = [0, 1].map(() => h("a", { class: "button", hidden: "" }));

  /** @param {string} token empty for the first page */
  function pageAt(token) {
    const next = new URLSearchParams(query);
    if (token) next.set("page", token);
    else next.delete("page");
    return withQuery(next);
  }

  /** @param {string} nextPageToken */
  function show(nextPageToken) {
    [newest.textContent, older.textContent] = query.has("sort") ? ["First page", "Next page"] : ["Newest", "Older"];
    Object.assign(newest, { hidden: !query.has("page"), href: pageAt("") });
    Object.assign(older, { hidden: !nextPageToken, href: pageAt(nextPageToken) });
  }
  return { element: h("div", { class: "actions" }, newest, older), show };
}
