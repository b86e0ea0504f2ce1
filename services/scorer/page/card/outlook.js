// A call's outlook as a small bar chart. Each bar is hollow until the chain grades it.

import { aside, h } from "../dom.js";
import { percent, questionOf, sentence, stateOf } from "../format.js";

/** @type {Record<string, string>} */
const TITLES = {
  EVENT_MOVE: "Moves again",
  EVENT_LARGE_MOVE: "Large transfer",
  EVENT_FORWARD: "Passed on",
  EVENT_REACH_HUB: "Reaches a hub",
};
/** Not YES and NO, since "83% NO" would read as 83% sure of NO. @type {Record<string, string>} */
const GRADES = { pending: "open", yes: "did", no: "didn't", void: "void" };
const KEY =
  "The chance of each within so many minutes. “Large transfer” is another by the sender, and “passed on” is one by " +
  "the largest recipient. It “reaches a hub” if that recipient pays one. " +
  "A bar fills when the chain has answered whether it did happen.";

/** @param {Api.Chance} chance */
function column(chance) {
  const [bar, outcome] = [h("i"), h("b", { class: "outcome" })];
  bar.style.height = `${chance.probability * 100}%`;
  const element = h(
    "li",
    { title: sentence(questionOf(chance)) },
    h("small", {}, `${chance.withinMinutes} min`),
    h("span", { class: "bar" }, bar),
    h("span", {}, percent(chance.probability)),
    outcome,
  );
  /** @param {string} state */
  function grade(state) {
    // A resolution from the stream says "pending" even of chances that were graded before it.
    if (element.dataset.state && (state === "pending" || state === element.dataset.state)) return;
    element.dataset.state = state;
    outcome.textContent = GRADES[state];
  }
  grade("pending");
  return { event: chance.event, element, grade };
}

/** @param {Api.Chance[]} chances */
export function outlookChart(chances) {
  const columns = chances.map(column);
  const groups = Object.entries(TITLES).map(([event, title]) => {
    const members = columns.filter((one) => one.event === event).map(({ element }) => element);
    const group = h("div", {}, h("h3", {}, title), h("ul", {}, ...members));
    group.style.flexGrow = String(members.length);
    return members.length > 0 && group;
  });
  const element = h("section", {}, h("h2", {}, "Outlook"), h("div", { class: "outlook" }, ...groups), aside(KEY));
  element.hidden = chances.length === 0;
  return {
    element,
    grade: (/** @type {Api.ChanceOutcome[]} */ outcomes) =>
      outcomes.forEach((one, i) => columns[i]?.grade(stateOf(one))),
    isGraded: () => columns.every(({ element }) => element.dataset.state !== "pending"),
  };
}
