// The chain's clock between messages. A simulated or replayed chain has its own speed, which is measured.

/** A little over the time between heartbeats. Without news for longer, the clock stops. */
const COAST_MS = 6_000;
const SAMPLES = 12;

export class ChainClock {
  /** @type {Api.Chain | undefined} */
  chain;
  /** Chain seconds in one real second. */
  speed = 1;
  /** The browser's time of the last message. */
  heardAt = 0;
  /** @type {{time: number, at: number}[]} At least a second apart. */
  #samples = [];
  #newest = { time: 0, at: 0 };

  get isLive() {
    return !["simulated", "replay"].includes(this.chain?.stream ?? "");
  }

  /** @param {Api.Chain} chain */
  observe(chain) {
    this.chain = chain;
    this.heardAt = Date.now();
    const sample = { time: Date.parse(chain.checkpointTime ?? ""), at: performance.now() };
    if (Number.isNaN(sample.time) || sample.time === this.#newest.time) return;
    if (sample.time < this.#newest.time || sample.at - this.#newest.at > 2 * COAST_MS) this.#samples = [];
    this.#newest = sample;
    const last = this.#samples.at(-1);
    if (last && sample.at - last.at < 1_000) return;
    this.#samples = [...this.#samples.slice(1 - SAMPLES), sample];
    const [first] = this.#samples;
    if (this.isLive) this.speed = 1;
    else if (last) this.speed = (sample.time - first.time) / (sample.at - first.at);
  }

  /** In milliseconds since 1970, or 0 before the first checkpoint. */
  now() {
    const { time, at } = this.#newest;
    return time && time + Math.min(performance.now() - at, COAST_MS) * this.speed;
  }
}
