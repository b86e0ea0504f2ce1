// Builds elements. A string always becomes a text node, so nothing that the server says can be markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  fill(element, ...children);
  return element;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** Leaves equal text alone, which spares a layout and a reader's selection. @param {Node} node @param {string} text */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`index.html has no #${id}`);
  return element;
}

/**
 * Makes these the children, and moves as few as it can, since moving an element takes its focus away.
 * @param {Element} parent @param {Element[]} children
 */
export function arrange(parent, children) {
  const staying = new Set(children);
  for (const child of [...parent.children]) if (!staying.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = child.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @typedef {{target: string, nth: number}} Bookmark Finds a link again in a place that was drawn anew. */

/** Where a link leads, without the period in it, which moves on. @param {HTMLAnchorElement} link */
const targetOf = (link) => link.hash.replace(/&(since|until|rows)=[^&]*/g, "");

/** @param {Element} place @param {string} target */
const linksTo = (place, target) => [...place.querySelectorAll("a")].filter((link) => targetOf(link) === target);

/** @param {Element} place @param {HTMLAnchorElement} link @returns {Bookmark} */
export const bookmark = (place, link) => ({
  target: targetOf(link),
  nth: linksTo(place, targetOf(link)).indexOf(link),
});

/** @param {Element} place @param {Bookmark} bookmark */
export function focusLink(place, { target, nth }) {
  const links = linksTo(place, target);
  (links[nth] ?? links[0])?.focus({ preventScroll: true });
}

/**
 * Like `fill`, for data that was loaded again. Equal children are left alone, and a focused link keeps the focus.
 * @param {Element} parent @param {(Element | "" | false | undefined)[]} children
 */
export function refill(parent, ...children) {
  const old = [...parent.children];
  const focused = [...parent.querySelectorAll("a")].find((link) => link.matches(":focus"));
  const mark = focused && bookmark(parent, focused);
  const reuse = (/** @type {Element} */ child) => {
    const equal = old.findIndex((one) => one.isEqualNode(child));
    return equal < 0 ? child : old.splice(equal, 1)[0];
  };
  arrange(
    parent,
    children.flatMap((child) => (child ? [reuse(child)] : [])),
  );
  if (mark && focused !== document.activeElement) focusLink(parent, mark);
}

const pointer = matchMedia("(hover: hover)");

/** Whether the pointer or the keyboard is on a link in the list, which new items would push away. @param {Element} list */
export const isAimedAt = (list) =>
  Boolean(list.querySelector(pointer.matches ? "a:hover, a:focus-visible" : "a:focus-visible"));

/** Each cell carries its column's head, which a narrow screen shows beside it. @param {string[]} heads @param {Child[]} cells */
export const row = (heads, cells) =>
  h("tr", {}, ...cells.map((cell, column) => h("td", { "data-head": heads[column] }, cell)));

/** @param {string} name @param {string[]} heads @param {Node} body */
export function table(name, heads, body) {
  const head = h("thead", {}, h("tr", {}, ...heads.map((text) => h("th", { scope: "col" }, text))));
  return h("table", { "aria-label": name }, head, body);
}

/** A list of names and values. It leaves out those with no value. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h("dl", {}, ...pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));

/** @param {Child[]} children */
export const aside = (...children) => h("p", { class: "aside" }, ...children);
