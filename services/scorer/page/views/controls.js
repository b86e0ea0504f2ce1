// A view's filters and other choices, which are kept in the URL's query.

import { h, refill } from "../dom.js";
import { saveQuery } from "../place.js";

/**
 * A menu if it has `options`, a checkbox if it has `checked`, and otherwise a field to type in.
 * @typedef {object} Control
 * @property {string} key its name in the URL
 * @property {string} label
 * @property {() => string[][]} [options] each value and its label. The default's value is empty
 * @property {string} [checked] the value of a ticked checkbox
 * @property {Record<string, string>} [attributes] of the field
 * @property {string} [needs] the key of another control, without which this one is hidden and unset
 */

/** @param {Control} control @param {string} value */
function inputFor({ options, checked, attributes }, value) {
  if (options) return h("select");
  if (!checked) return h("input", { ...attributes, value, spellcheck: "false", autocapitalize: "off" });
  return Object.assign(h("input", { type: "checkbox", value: checked }), { checked: value === checked });
}

/** @param {HTMLSelectElement} menu @param {string[][]} options @param {string} value */
function offer(menu, options, value) {
  // A value from the URL is shown even if the menu lacks it, so that the menu never hides a filter.
  const all = options.some(([offered]) => offered === value) ? options : [...options, [value, value]];
  if (String(all) === menu.dataset.offered) return;
  menu.dataset.offered = String(all);
  refill(menu, ...all.map(([value, label]) => h("option", { value }, label)));
  menu.value = value;
}

/** @param {URLSearchParams} query changed in place @param {Control[]} list @param {() => void} onChange */
export function controls(query, list, onChange) {
  const parts = list.map((control) => {
    const input = inputFor(control, query.get(control.key) ?? "");
    const name = h("span", {}, control.label);
    input.name = control.key;
    input.onchange = () => {
      const unticked = input instanceof HTMLInputElement && input.type === "checkbox" && !input.checked;
      choose(control.key, unticked ? "" : input.value.trim());
    };
    const label = control.checked ? h("label", { class: "tick" }, input, name) : h("label", {}, name, input);
    return { ...control, input, label };
  });

  /** @param {string} key @param {string} value */
  function choose(key, value) {
    if (value) query.set(key, value);
    else query.delete(key);
    for (const part of parts.filter(({ needs }) => needs === key)) {
      query.delete(part.key);
      part.input.value = "";
    }
    query.delete("page");
    saveQuery(query);
    update();
    onChange();
  }

  function update() {
    for (const { key, needs, options, input, label } of parts) {
      label.hidden = Boolean(needs && !query.has(needs));
      if (!options || !(input instanceof HTMLSelectElement)) continue;
      // A URL may spell a choice in any case.
      const [choice] = options().find(([value]) => value.toLowerCase() === query.get(key)?.toLowerCase()) ?? [];
      if (choice) query.set(key, choice);
      offer(input, options(), query.get(key) ?? "");
    }
  }
  update();
  return { element: h("div", { class: "controls" }, ...parts.map(({ label }) => label)), update };
}
