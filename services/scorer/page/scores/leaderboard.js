// The bots and RIMBA's forecasters, ranked.

import { get } from "../data/api.js";
import { aside, h, refill, row, setText, table } from "../dom.js";
import { forecasterName } from "../forecasters.js";
import { count, sentence } from "../format.js";
import { refresher } from "../views/refresh.js";
import { estimate } from "./estimate.js";
import { figure, gainOf } from "./verdict.js";

const MOST_STANDINGS = 100;
const HEADS = ["Forecaster", "Rank", "Gain on RIMBA", "Brier", "RIMBA on the same rounds", "Rounds", "Wallets"];

/** @param {Api.Standing} standing */
function standingRow({
  rank,
  forecaster,
  bot,
  model,
  rounds,
  wallets,
  brier,
  brierInterval,
  referenceBrier,
  differences,
}) {
  const name = bot
    ? h("span", {}, h("bdi", { class: "name" }, forecaster), h("small", {}, " bot ", model && h("bdi", {}, model)))
    : h("span", { class: "name", "data-forecaster": forecaster }, forecasterName(forecaster));
  return row(HEADS, [
    name,
    rank ? String(rank) : "Not yet",
    estimate(gainOf(differences[0])),
    estimate({ value: brier, interval: brierInterval }),
    figure(referenceBrier),
    count(rounds),
    count(wallets),
  ]);
}

/** @param {() => number} every milliseconds between loads */
export function leaderboard(every) {
  const [method, body, empty] = [aside(), h("tbody"), h("p", {}, "Nobody is on the leaderboard yet.")];
  const grid = table("Leaderboard", HEADS, body);
  const content = h("div", { class: "stack" }, method, grid, empty);
  const { status, update } = refresher({
    what: "the leaderboard",
    content,
    load: () => get("leaderboard"),
    show({ standings, method: words }) {
      const cut = standings.length > MOST_STANDINGS ? ` The first ${MOST_STANDINGS} are shown.` : "";
      setText(
        method,
        `The menus do not change it: it asks whether the sender moves again in time. ${sentence(words)}${cut}`,
      );
      refill(body, ...standings.slice(0, MOST_STANDINGS).map(standingRow));
      [grid.hidden, empty.hidden] = [standings.length === 0, standings.length > 0];
    },
    every,
  });
  const title = h("h2", {}, "Leaderboard");
  return { element: h("section", { id: "leaderboard", class: "panel stack" }, title, status, content), update };
}
