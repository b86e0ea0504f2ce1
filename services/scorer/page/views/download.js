// The button that downloads the rounds CSV.

import { address, explain, get, request, savedKey } from "../data/api.js";
import { h, setText } from "../dom.js";

const LABEL = "Download CSV";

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

/** @param {() => Record<string, string>} filters */
export function downloadButton(filters) {
  const button = h("button", {}, LABEL);
  const problem = h("span", { class: "warning", role: "alert" });
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    setText(button, "Downloading…");
    setText(problem, "");
    try {
      h("a", { href: await fileUrl(filters()), download: "rounds.csv" }).click();
    } catch (error) {
      setText(problem, `No file was downloaded. ${explain(error)}`);
    }
    button.ariaBusy = null;
    setText(button, LABEL);
  };
  return h("div", { class: "actions download" }, button, problem);
}
