// The link to the rounds CSV.

import { address, explain, request, savedKey } from "../data/api.js";
import { h, setText } from "../dom.js";

const LABEL = "Download CSV";

/** @param {Record<string, string>} query */
export function downloadLink(query) {
  const link = h("a", { class: "button", href: address("rounds.csv", query), download: "rounds.csv" }, LABEL);
  const problem = h("span", { class: "warning", role: "alert" });
  // A link cannot carry a key. Without one, the browser streams the file to disk by itself.
  link.onclick = async (event) => {
    if (!savedKey()) return;
    event.preventDefault();
    if (link.ariaBusy) return;
    link.ariaBusy = "true";
    setText(link, "Downloading…");
    setText(problem, "");
    try {
      const href = URL.createObjectURL(await (await request("rounds.csv", query)).blob());
      h("a", { href, download: "rounds.csv" }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      setText(problem, explain(error));
    }
    link.ariaBusy = null;
    setText(link, LABEL);
  };
  return h("div", { class: "actions" }, problem, link);
}
