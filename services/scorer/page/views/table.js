// The ledger's rounds as a table that can be filtered, sorted and paused.

import { isShortened } from "../data/addresses.js";
import { h, setText } from "../dom.js";
import { NO_SIGHTINGS, introduction } from "../introduction.js";
import { FILTERS, filterOf } from "../rounds/filters.js";
import { SIZE, roundList } from "../rounds/list.js";
import { SORT } from "../rounds/order.js";
import { controls } from "./controls.js";
import { downloadButton } from "./download.js";

const wide = matchMedia("(min-width: 701px)");

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function tableView({ query }) {
  const chosen = () => FILTERS.filter(({ key }) => query.has(key)).length;
  function whyEmpty() {
    if (["from", "to"].some((key) => isShortened(query.get(key) ?? ""))) {
      return "A filter needs the full address. The Wallet page finds it from a shortened one.";
    }
    return chosen() > 0 ? "No round passes these filters." : NO_SIGHTINGS;
  }
  const [intro, list] = [introduction("row"), roundList(query, () => filterOf(query), whyEmpty)];
  const choices = controls(query, [...FILTERS, SORT, SIZE], list.restart);
  const [summary, clear] = [h("summary"), h("a", { href: "#/table" }, "Clear the filters")];
  const filters = h("details", { class: "filters" }, summary, choices.element, clear);
  filters.open = wide.matches;
  const title = h(
    "div",
    { class: "title" },
    intro.element,
    downloadButton(() => filterOf(query).request),
  );

  function update() {
    setText(summary, `Filter and sort${chosen() > 0 ? ` (${chosen()} set)` : ""}`);
    clear.hidden = chosen() === 0;
    [intro, choices, list].forEach((part) => part.update());
  }
  return { element: h("section", { class: "sheet" }, title, filters, list.element), title: () => "Table", update };
}
