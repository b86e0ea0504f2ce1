// The button that downloads the rounds CSV.

import { address, explain, get, request, savedKey } from "../data/api.js";
import { ledger } from "../data/ledger.js";
import { h, setText } from "../dom.js";

/** @param {Record<string, string>} query */
async function fileUrl(query) {
  // A link cannot carry a key, so with one the file is fetched whole.
  if (savedKey()) {
    const url = URL.createObjectURL(await (await request("rounds.csv", query)).blob());
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
    return url;
  }
  // The browser streams a link to disk, but hides its failure from the page. So the filters are tried first.
  await get("rounds", { ...query, pageSize: "1" });
  return address("rounds.csv", query);
}

/** @param {() => Record<string, string>} filters @param {() => string} scope which rounds they pick, or empty for all */
export function downloadButton(filters, scope) {
  const button = h("button");
  let failedOn = 0;
  const problem = h("span", { class: "warning", role: "alert" });
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    update();
    setText(problem, "");
    try {
      h("a", { href: await fileUrl(filters()), download: "rounds.csv" }).click();
    } catch (error) {
      setText(problem, `No file was downloaded. ${explain(error)}`);
      failedOn = ledger.connections;
    }
    button.ariaBusy = null;
    update();
  };

  function update() {
    setText(button, button.ariaBusy ? "Downloading…" : `Download CSV${scope() && ` (${scope()})`}`);
    if (ledger.connections > failedOn) setText(problem, "");
  }
  return { element: h("div", { class: "actions download" }, button, problem), update };
}
