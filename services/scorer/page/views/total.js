// A sum of sightings in one coin, which links to them.

import { h } from "../dom.js";
import { amount, count, counted, dollars } from "../format.js";
import { tableLink } from "../rounds/filters.js";

/** @param {Api.Total | undefined} total @param {string} symbol @param {Record<string, string>} filters the table's, for these sightings */
export function totalCell(total, symbol, filters) {
  if (!total?.sightings) return "–";
  const href = tableLink({ ...filters, coin: symbol }, total.sightings);
  const details = [
    dollars(total.usdValue),
    counted(total.sightings, "transfer"),
    total.unpriced > 0 && `${count(total.unpriced)} unpriced`,
    total.unknownAmounts > 0 && `${count(total.unknownAmounts)} of unknown size`,
  ];
  const below = h("small", { class: "below" }, details.filter(Boolean).join(" · "));
  return h("span", {}, h("a", { class: "sum", href }, amount({ amount: total.amount, symbol })), below);
}
