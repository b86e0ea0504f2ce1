// A sum of sightings in one coin.

import { h } from "../dom.js";
import { amount, count, counted, dollars } from "../format.js";

/** @param {Api.Total | undefined} total @param {string} symbol @param {string} [href] where its sightings are listed */
export function totalCell(total, symbol, href) {
  if (!total?.sightings) return "–";
  const sum = amount({ amount: total.amount, symbol });
  const details = [
    dollars(total.usdValue),
    counted(total.sightings, "transfer"),
    total.usdValue !== undefined && total.unpriced > 0 && `${count(total.unpriced)} with no price`,
    total.unknownAmounts > 0 && `${count(total.unknownAmounts)} of unknown size`,
  ];
  const below = h("small", { class: "below" }, details.filter(Boolean).join(" · "));
  return h("span", {}, href ? h("a", { href }, sum) : sum, below);
}
