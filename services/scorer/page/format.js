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

/** @param {Api.Transfer} transfer */
export function amount({ amount, symbol }) {
  const number = Number(amount);
  return `${(number >= 100 && number < 1e6 ? whole : coins).format(number)} ${symbol}`;
}

/** @param {string} id */
export const short = (id) => (id.length > 14 ? `${id.slice(0, 6)}…${id.slice(-4)}` : id);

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

/** `pending`, `yes`, `no` or `void`. @param {Api.Round} round */
export const stateOf = (round) => round.state.replace("ROUND_STATE_", "").toLowerCase();

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {"round" | "wallet" | "notebook"} view @param {string} id */
export const linkTo = (view, id) => `#/${view}/${encodeURIComponent(id)}`;

/** A call's probability, marked when RIMBA abstained. @param {Api.Call} call */
export function chanceOf({ probability, abstainReason }) {
  return abstainReason ? `${percent(probability)}?` : percent(probability);
}
