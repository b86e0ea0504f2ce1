// The ledger's rounds as a table that can be filtered, sorted and paused.

import { isShortened, paddingNote } from "../data/addresses.js";
import { h, setText } from "../dom.js";
import { NO_SIGHTINGS, introduction } from "../introduction.js";
import { FILTERS, chosenFilters, requestOf } from "../rounds/filters.js";
import { SIZE, roundList } from "../rounds/list.js";
import { SORT } from "../rounds/order.js";
import { controls } from "./controls.js";
import { downloadButton } from "./download.js";

const wide = matchMedia("(min-width: 701px)");

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function tableView({ query }) {
  const chosen = () => chosenFilters(query).filter(({ fields }) => fields).length;
  const parties = () => ["from", "to"].map((key) => query.get(key) ?? "");
  /** @param {string} warning */
  function whyEmpty(warning) {
    if (parties().some(isShortened)) {
      return "A filter needs the full address. Search finds it from a shortened one.";
    }
    if (warning) return "No address has that whole name, or that kind. Search finds a name from a part of it.";
    return chosen() > 0 ? "No round passes these filters." : NO_SIGHTINGS;
  }
  const [intro, list] = [introduction("row"), roundList(query, () => requestOf(query), whyEmpty)];
  const choices = controls(query, [...FILTERS, SORT, SIZE], list.restart);
  const [summary, clear] = [h("summary"), h("a", { href: "#/table" }, "Clear the filters")];
  const filters = h("details", { class: "filters" }, summary, choices.element, clear);
  filters.open = wide.matches;
  const download = downloadButton(
    () => requestOf(query),
    () => (chosen() > 0 ? "filtered" : ""),
  );
  const title = h("div", { class: "title" }, intro.element, download.element);
  const problems = h("p", { class: "warning", role: "alert" });

  function update() {
    setText(summary, `Filter and sort${chosen() > 0 ? ` (${chosen()} set)` : ""}`);
    clear.hidden = chosen() === 0;
    const wrong = chosenFilters(query).filter(({ fields }) => !fields);
    const ignored = wrong.map(({ label, expects }) => `“${label}” is ignored: give ${expects}.`);
    setText(problems, [...ignored, ...parties().map(paddingNote)].filter(Boolean).join(" "));
    [intro, download, choices, list].forEach((part) => part.update());
  }
  return {
    element: h("section", { class: "sheet" }, title, filters, problems, list.element),
    title: () => "Table",
    update,
  };
}
