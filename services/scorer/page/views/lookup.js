// Finds the wallet behind a shortened address, such as 0x6249…e67b.

import { SEARCHED_ROUNDS, lengthen } from "../data/addresses.js";
import { fill, h } from "../dom.js";
import { count, linkTo } from "../format.js";
import { refresher } from "./refresh.js";

/** @param {string} shortened */
export function lookup(shortened) {
  const content = h("div", { class: "stack" });
  const search = refresher({
    what: "the full address",
    content,
    load: () => lengthen(shortened),
    show(addresses) {
      // The reader may have left while the search ran.
      if (addresses.length === 1 && content.isConnected) return location.replace(linkTo("wallet", addresses[0]));
      const none = `No address in the newest ${count(SEARCHED_ROUNDS)} rounds looks like that. Give the full address.`;
      const links = addresses.map((address) => h("a", { class: "id", href: linkTo("wallet", address) }, address));
      fill(content, h("p", {}, links.length > 0 ? "Several addresses look like that. Choose one." : none), ...links);
    },
  });
  return { element: h("div", {}, search.status, content), update: search.update };
}
