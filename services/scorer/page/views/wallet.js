// One wallet's rounds.

import { get } from "../data/api.js";
import { isOpen, ledger } from "../data/ledger.js";
import { aside, fill, h } from "../dom.js";
import { linkTo, stateOf } from "../format.js";
import { downloadLink } from "./download.js";
import { pager } from "./refresh.js";
import { roundRow, roundsTable } from "./table.js";

const REFRESH_MS = 30_000;

/** @param {string} sender @returns {import("../main.js").View} */
export function walletView(sender) {
  const input = h("input", { "aria-label": "Sui address", placeholder: "0x…", required: "", maxlength: "100" });
  Object.assign(input, { value: sender, spellcheck: false, autocapitalize: "off" });
  const form = h("form", { class: "actions" }, input, h("button", {}, "Look up"));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = linkTo("wallet", input.value.trim());
  };
  const title = h("div", { class: "title" }, h("h1", {}, "Wallet"), sender && downloadLink({ sender }));
  const element = h("section", { class: "sheet" }, title, aside("The rounds of one sender, newest first."), form);
  if (!sender) return { element };

  const list = h("div");
  /** @type {{round: Api.Round, shown: ReturnType<typeof roundRow>}[]} */
  let rows = [];
  const pages = pager(
    async (pageToken) => {
      const { rounds, nextPageToken } = await get("rounds", { sender, pageToken, pageSize: "50" });
      rows = rounds.map((round) => ({ round, shown: roundRow(round) }));
      const graded = rounds.map(stateOf).filter((state) => state === "yes" || state === "no");
      const moved = graded.filter((state) => state === "yes").length;
      if (rounds.length === 0) fill(list, h("p", { class: "empty" }, "This wallet has no sighting in the ledger."));
      else {
        const summary = aside(`It moved again in ${moved} of the ${graded.length} graded rounds on this page.`);
        fill(list, summary, roundsTable(h("tbody", {}, ...rows.map(({ shown }) => shown.element))));
      }
      return nextPageToken;
    },
    () => REFRESH_MS,
  );
  element.append(pages.problem, list, pages.buttons);
  function update() {
    pages.update();
    for (const one of rows.filter(({ round }) => isOpen(round))) {
      one.round = ledger.rounds.get(one.round.call.roundId) ?? one.round;
      one.shown.update(one.round);
    }
  }
  return { element, update };
}
