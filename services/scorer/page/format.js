// Numbers, times and names as the page writes them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

/** @param {number | string} number */
export const count = (number) => whole.format(Number(number));

/** Never rounds to certainty. @param {number} probability */
export function percent(probability) {
  const rounded = Math.round(probability * 100);
  return rounded === 100 && probability < 1 ? ">99%" : rounded === 0 && probability > 0 ? "<1%" : `${rounded}%`;
}

const coins = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "compact" });

/** Rounded, as "1,250 SUI". @param {{amount: string, symbol: string}} sum in whole coins */
export function amount({ amount, symbol }) {
  const number = Number(amount);
  return `${(Math.abs(number) >= 100 && Math.abs(number) < 1e6 ? whole : coins).format(number)} ${symbol}`;
}

/** Base units as whole coins, exactly. @param {string} raw @param {number} decimals */
export function wholeCoins(raw, decimals) {
  const digits = raw.padStart(decimals + 1, "0");
  const point = digits.length - decimals;
  return `${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.?0*$/, "");
}

const usd = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 0 });

/** An estimate, or nothing if no price is known. @param {number | undefined} value */
export const dollars = (value) => (value === undefined ? "" : `≈ ${usd.format(value)}`);

const compact = new Intl.NumberFormat("en", {
  style: "currency",
  currency: "USD",
  notation: "compact",
  maximumSignificantDigits: 3,
});

/** As "$1.2M". @param {number} value */
export const compactDollars = (value) => compact.format(value);

const OLD_PRICE_MS = 3_600_000;

/** A call's dollars, with the age of an old price. @param {{usdValue?: number, priceAge?: string}} transfer */
export function worth({ usdValue, priceAge = "0s" }) {
  const age = parseFloat(priceAge) * 1_000;
  if (usdValue === undefined) return "unpriced";
  return age > OLD_PRICE_MS ? `${dollars(usdValue)} at a price ${span(age)} old` : dollars(usdValue);
}

/** As "1 round" or "2 rounds". @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} id */
export const short = (id) => (id.length > 14 ? `${id.slice(0, 6)}…${id.slice(-4)}` : id);

/** @param {Api.Owner} owner */
export const ownerName = ({ name, hub }) => name || short(hub);

/** @param {string | undefined} time RFC 3339, in UTC */
export const dateTime = (time) => (time ? `${time.slice(0, 10)} ${time.slice(11, 19)} UTC` : "an unknown time");

/** As m:ss. @param {number} milliseconds */
export function minutes(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {number} milliseconds */
export function span(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  return seconds < 120
    ? `${count(seconds)} s`
    : seconds < 7200
      ? `${count(seconds / 60)} min`
      : `${count(seconds / 3600)} h`;
}

/** `pending`, `yes`, `no` or `void`. @param {{state: string}} round */
export const stateOf = (round) => round.state.replace("ROUND_STATE_", "").toLowerCase();

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {"round" | "wallet" | "notebook" | "search"} view @param {string} id */
export const linkTo = (view, id) => `#/${view}/${encodeURIComponent(id)}`;

/** A call's probability, marked when RIMBA abstained. @param {Api.Call} call */
export function chanceOf({ probability, abstainReason }) {
  return abstainReason ? `${percent(probability)}?` : percent(probability);
}

/** What each outcome of a round means. @type {Record<string, string>} */
export const OUTCOMES = { yes: "Moved", no: "Stayed", void: "Void" };

/** @type {Record<string, string>} */
export const EVENTS = {
  EVENT_MOVE: "the sender moves again",
  EVENT_LARGE_MOVE: "the sender makes another large transfer",
  EVENT_FORWARD: "the largest recipient makes a large transfer",
  EVENT_REACH_HUB: "the largest recipient pays a hub",
};

/** @param {Api.Question} question */
export const questionOf = ({ event, withinMinutes }) =>
  `${EVENTS[event] ?? "another event happens"} within ${counted(withinMinutes, "minute")}`;
