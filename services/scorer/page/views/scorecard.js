// The headline, the development data and the leaderboard.

import { get } from "../data/api.js";
import { dataKind, ledger } from "../data/ledger.js";
import { aside, fill, h, row, setText, table } from "../dom.js";
import { count, percent, sentence } from "../format.js";
import { brierChart, calibrationChart } from "./charts.js";
import { downloadLink } from "./download.js";
import { MOST_DAYS, Hours, byDay } from "./periods.js";
import { refresher } from "./refresh.js";

/** Scoring takes the server longer as the ledger grows, and each new round matters less. */
const refreshMs = (/** @type {number} */ scored) => (scored < 200 ? 5_000 : scored < 10_000 ? 20_000 : 60_000);
const MOST_STANDINGS = 100;
const SUBSETS = { all: "All senders", never_seen: "Senders never seen", seen_before: "Senders seen before" };

/** @param {number} value @param {Api.Interval} [interval] */
function estimate(value, interval) {
  const range = interval ? `${interval.low.toFixed(3)} to ${interval.high.toFixed(3)}` : "no interval";
  return h("span", { class: "estimate" }, value.toFixed(3), " ", h("small", {}, range));
}

/** @param {Api.ScoreRow} score */
function scoreRow(score) {
  return row([
    h("span", { class: "name", "data-forecaster": score.forecaster }, score.forecaster),
    count(score.rounds),
    estimate(score.brier, score.brierInterval),
    estimate(score.skill, score.skillInterval),
    estimate(score.logLoss, score.logLossInterval),
    count(score.wallets),
    percent(score.abstentionShare),
  ]);
}

/** @param {Api.Standing} standing */
function standingRow({ rank, forecaster, bot, rounds, wallets, brier, brierInterval, differences: [difference] }) {
  const gain = difference?.interval && { low: 0 - difference.interval.high, high: 0 - difference.interval.low };
  return row([
    rank ? String(rank) : "–",
    h("span", {}, h("bdi", { class: "name" }, forecaster), bot && h("small", {}, " bot")),
    count(rounds),
    estimate(brier, brierInterval),
    difference ? estimate(0 - difference.brierDifference, gain) : "–",
    count(wallets),
  ]);
}

/** One body of scores, with its table and charts. @param {string} id */
function section(id) {
  const [title, about, body] = [h("h2"), aside(""), h("tbody")];
  const choice = h("select", { "aria-label": "Which rounds" });
  choice.append(...Object.entries(SUBSETS).map(([value, name]) => new Option(name, value)));
  const [calibration, brier] = [calibrationChart(), brierChart()];
  const heads = ["Forecaster", "N", "Brier", "Skill", "Log loss", "Wallets", "Abstained"];
  const charts = h("div", { class: "charts" }, calibration.element, brier.element);
  const figures = h("div", { hidden: "" }, table("Scores", heads, body), charts);
  /** @type {Api.ScoreRow[]} */
  let rows = [];

  function choose() {
    const chosen = rows.filter(
      (row) => !row.day && (row.coin ? `${row.coin} ${row.subset}` : row.subset) === choice.value,
    );
    fill(body, ...chosen.map(scoreRow));
    if (chosen.length === 0) body.append(h("tr", {}, h("td", { colspan: "7" }, "No such round is scored yet.")));
    const blend = chosen.find((row) => row.forecaster === "blend");
    calibration.element.hidden = !blend;
    if (blend) calibration.draw(blend);
  }
  choice.onchange = choose;

  /** @param {string} name @param {string} text @param {Api.Scores} scores */
  function show(name, text, scores) {
    const { scored, pending, void: lost, excluded } = scores.counts;
    const counts = `${count(scored)} scored, ${count(pending)} pending, ${count(lost)} void, ${count(excluded)} excluded.`;
    setText(title, name);
    setText(about, scored + pending + lost + excluded > 0 ? `${sentence(text)} ${counts}` : sentence(text));
    rows = [...scores.rows, ...scores.coinRows];
    for (const { coin } of scores.coinRows) {
      const value = `${coin} all`;
      if (![...choice.options].some((option) => option.value === value))
        choice.append(new Option(`${coin} only`, value));
    }
    figures.hidden = choice.hidden = scored === 0;
    choose();
  }
  const element = h("section", { id, class: "panel" }, h("div", { class: "title" }, title, choice), about, figures);
  return { element, show, drawPeriods: brier.draw, close: () => [calibration, brier].forEach((one) => one.close()) };
}

/** @returns {import("../main.js").View} */
export function scorecardView() {
  const [headline, development, hours] = [section("headline"), section("development"), new Hours()];
  const [method, standings] = [aside(""), h("tbody")];
  const heads = ["Rank", "Forecaster", "N", "Brier", "Gain on blend", "Wallets"];
  const board = h(
    "section",
    { id: "leaderboard", class: "panel" },
    h("h2", {}, "Leaderboard"),
    method,
    table("Leaderboard", heads, standings),
  );
  const panels = h("div", { hidden: "" }, headline.element, development.element, board);
  let scored = 0;

  async function load() {
    const [scorecard, leaderboard] = await Promise.all([
      get("scorecard", { maxDays: String(MOST_DAYS) }),
      get("leaderboard"),
    ]);
    const { labels, emptyReason } = scorecard.headline;
    const counted = `Rounds called on time on the ${labels.stream} stream with ${labels.memory} memory.`;
    const kind = ledger.clock.isLive
      ? "Development data"
      : dataKind({ stream: ledger.clock.chain?.stream ?? "", memory: "" });
    scored = scorecard.counts.scored;
    panels.hidden = false;
    headline.show("Headline", emptyReason ? `${emptyReason}.` : counted, scorecard.headline);
    headline.drawPeriods(byDay(scorecard.headline.rows), "day");
    development.show(kind, scorecard.rowsLabel, scorecard);

    const cut = leaderboard.standings.length > MOST_STANDINGS ? ` The first ${MOST_STANDINGS} are shown.` : "";
    setText(method, sentence(leaderboard.method) + cut);
    fill(standings, ...leaderboard.standings.slice(0, MOST_STANDINGS).map(standingRow));

    const days = byDay(scorecard.rows);
    const recent = days.length < 3 ? await hours.load(scored) : [];
    development.drawPeriods(recent.length > 0 ? recent : days, recent.length > 0 ? "hour" : "day");
  }
  const { problem, update } = refresher(load, () => refreshMs(scored));
  const element = h(
    "section",
    { class: "sheet" },
    h("div", { class: "title" }, h("h1", {}, "Scorecard"), downloadLink({})),
    aside(
      "Brier is the mean squared error of a probability: lower is better. Skill above zero beats the base rate. Intervals are 95%.",
    ),
    problem,
    panels,
  );
  return { element, update, close: () => [headline, development].forEach((one) => one.close()) };
}
