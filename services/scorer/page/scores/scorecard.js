// Whether RIMBA is any good: the verdict, the headline, the development data and the leaderboard.

import { get } from "../data/api.js";
import { dataKind, ledger, newestCall } from "../data/ledger.js";
import { aside, facts, h, setText } from "../dom.js";
import { FORECASTERS } from "../forecasters.js";
import { questionOf, sentence } from "../format.js";
import { COIN, SENDERS, requestOf } from "../rounds/filters.js";
import { controls } from "../views/controls.js";
import { downloadButton } from "../views/download.js";
import { refresher } from "../views/refresh.js";
import { leaderboard } from "./leaderboard.js";
import { Hours, MOST_DAYS, byDay } from "./periods.js";
import { chosenRows, scoreSection } from "./section.js";
import { verdict } from "./verdict.js";

/** Scoring takes the server longer as the ledger grows, and each new round matters less. */
const refreshMs = (/** @type {number} */ scored) => (scored < 200 ? 5_000 : scored < 10_000 ? 20_000 : 60_000);

/** @type {[string, string][]} */
const FIGURES = [
  ["Brier", "The error: the mean squared distance from a forecast to what happened. Lower is better."],
  [
    "Gain",
    "How much lower the Brier score is than another's, on the same rounds. It is clear if its interval is above zero.",
  ],
  ["Skill", "The share of the base rate's error that is removed. Higher is better."],
  ["Log loss", "An error that punishes confident misses more. Lower is better."],
  ["Abstained", "The share of rounds with little evidence. They are scored all the same."],
  ["Intervals", "The range under a figure is its 95% interval."],
];

/** The main question and the others of the outlook, each keyed as in the URL, such as `large_move-60`. */
function questions() {
  const call = newestCall();
  if (!call) return [["", "The sender moves again"]];
  const main = { event: "EVENT_MOVE", withinMinutes: call.question.horizonMinutes };
  const others = call.outlook.filter((chance) => questionOf(chance) !== questionOf(main));
  const key = (/** @type {Api.Question} */ one) =>
    `${one.event.replace("EVENT_", "").toLowerCase()}-${one.withinMinutes}`;
  return [main, ...others].map((one) => [one === main ? "" : key(one), sentence(questionOf(one))]);
}

/** @param {URLSearchParams} query @returns {Record<string, string>} */
function questionRequest(query) {
  const [event, withinMinutes = "0"] = (query.get("question") ?? "").split("-");
  return event ? { event: `EVENT_${event.toUpperCase()}`, withinMinutes } : {};
}

/** The senders and coin in words. @param {string} senders */
function scopeOf(senders, coin = "") {
  const who = {
    never_seen: "senders never seen before",
    seen_before: "senders seen before",
    not_routine: "senders that are not routine",
    routine: "routine senders",
  }[senders];
  return `${who ?? "all senders"} in ${coin || "all coins"}`;
}

/** @param {import("../main.js").Asked} asked @returns {import("../main.js").View} */
export function scorecardView({ query }) {
  const [headline, development] = [scoreSection("headline"), scoreSection("development")];
  const [lead, basis] = [h("p", { id: "verdict", class: "prose" }), aside()];
  const content = h("div", { class: "stack" }, headline.element, development.element);
  /** @type {Api.Scorecard | undefined} */
  let scorecard;
  const [subset, coin] = [() => query.get("senders") ?? "all", () => query.get("coin") ?? ""];
  const filters = (senders = subset()) => requestOf(new URLSearchParams({ senders, coin: coin() }));
  // The server scores routine senders and those seen before, but has no filter to count them by.
  const countable = () => (["routine", "seen_before"].includes(subset()) ? "all" : subset());
  const request = () => ({ ...questionRequest(query), ...filters(countable()) });
  const [everything, chosen] = [scopeOf("all"), () => scopeOf(subset(), coin())];
  /** @type {Hours | undefined} */
  let hours;
  const every = () => refreshMs(scorecard?.counts.scored ?? 0);

  function draw() {
    if (!scorecard) return;
    const { labels, emptyReason, counts } = scorecard.headline;
    const counted = `Rounds called on time on the ${labels.stream} stream with ${labels.memory} memory.`;
    const stream = ledger.clock.chain?.stream ?? "";
    const kind = ledger.clock.isLive ? "Development data" : dataKind({ stream, memory: "" });
    const about = emptyReason ? `${emptyReason}.` : counted;
    headline.show("Headline", about, scorecard.headline, query, { chosen: chosen(), counted: everything });
    development.show(kind, scorecard.rowsLabel, scorecard, query, {
      chosen: chosen(),
      counted: scopeOf(countable(), coin()),
    });
    const best = counts.scored > 0 ? scorecard.headline : scorecard;
    const words = verdict(chosenRows(best, query).find(({ forecaster }) => forecaster === "blend"));
    setText(lead, chosen() === everything ? words : `For ${chosen()}: ${words}`);
    const source =
      counts.scored > 0 ? "the headline's rounds" : `${kind.toLowerCase()}, as the headline has no rounds yet`;
    setText(
      basis,
      `This rests on ${source}. Error is the Brier score. The wallet rate expects each sender to do as it did before.`,
    );
  }

  const scores = refresher({
    what: "the scores",
    content,
    load: () => get("scorecard", { ...request(), maxDays: String(MOST_DAYS) }),
    show(answer) {
      scorecard = answer;
      draw();
      headline.drawPeriods(byDay(answer.headline.rows, subset()), "day", scopeOf(subset()));
      trend.expire();
    },
    every,
    refused: () => [
      "RIMBA does not forecast that question, or watch that coin.",
      h("a", { href: "#/scorecard" }, "See the main one"),
    ],
  });
  const trend = refresher({
    what: "the scores by hour",
    async load() {
      if (!scorecard) return { days: [], recent: [] };
      const [days, scored] = [byDay(scorecard.rows, subset()), chosenRows(scorecard, query).at(0)?.rounds ?? 0];
      hours ??= new Hours(request(), subset());
      return { days, recent: days.length < 3 ? await hours.load(scored) : [] };
    },
    show: ({ days, recent }) =>
      recent.length > 0
        ? development.drawPeriods(recent, "hour", chosen())
        : development.drawPeriods(days, "day", chosen()),
  });
  development.element.append(trend.status);

  const menus = [{ key: "question", label: "Question", options: questions }, SENDERS, COIN];
  const choices = controls(query, menus, () => {
    [scorecard, hours] = [undefined, undefined];
    [lead, basis].forEach((text) => setText(text, ""));
    [scores, trend].forEach((part) => part.restart());
  });
  const download = downloadButton(filters, () => (chosen() === everything ? "" : chosen()));
  const board = leaderboard(every);
  const element = h(
    "section",
    { class: "sheet scorecard" },
    h("div", { class: "title" }, h("h1", {}, "Scorecard"), download.element),
    lead,
    basis,
    choices.element,
    scores.status,
    content,
    h(
      "div",
      { class: "panel glossary" },
      h(
        "div",
        { class: "stack" },
        h("h2", {}, "The forecasters"),
        facts([...FORECASTERS.values()].map(({ name, about }) => [name, about])),
      ),
      h("div", { class: "stack" }, h("h2", {}, "The figures"), facts(FIGURES)),
    ),
    board.element,
  );
  return {
    element,
    title: () => "Scorecard",
    update: () => [choices, download, scores, trend, board].forEach((part) => part.update()),
    close: () => [headline, development].forEach((one) => one.close()),
  };
}
