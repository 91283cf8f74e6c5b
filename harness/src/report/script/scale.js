// The axis of the reader's own chart, by the rules of `chart/scale.rs`.

/** @import { Estimate } from '#figures' */

/**
 * @param {number} step
 * @param {number} low
 * @param {number} high
 */
function multiples(step, low, high) {
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return Array.from({ length: Math.max(last - first, 1) + 1 }, (_, tick) => (first + tick) * step);
}

/**
 * @param {number} low
 * @param {number} high
 */
function roundSteps(low, high) {
  const rough = Math.max(high - low, 0.04) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5].map((times) => times * unit).find((it) => it >= rough) ?? 10 * unit;
  return multiples(step, low, high).map((tick) => (low >= 1 ? Math.max(tick, 1) : tick));
}

/**
 * @param {number} low
 * @param {number} high
 */
function powers(low, high) {
  const base = high / low > 200 ? 10 : 2;
  return multiples(1, Math.log(low) / Math.log(base), Math.log(high) / Math.log(base)).map((power) => base ** power);
}

/**
 * @param {Estimate[]} estimates
 * @returns {{ ticks: number[], isLogarithmic: boolean, share: (value: number) => number }} `share` runs from 0 to 1.
 */
export function scaleOf(estimates) {
  const low = Math.min(1, ...estimates.map(({ value, interval }) => Math.max(interval?.[0] ?? value, value / 2)));
  const high = Math.max(1, ...estimates.map(({ value, interval }) => Math.min(interval?.[1] ?? value, 2 * value)));
  const isLogarithmic = high / low > 12;
  const ticks = isLogarithmic ? powers(low, high) : roundSteps(low, high);
  const bent = isLogarithmic ? Math.log : Number;
  const [first, last] = [bent(ticks[0]), bent(ticks[ticks.length - 1])];
  return { ticks, isLogarithmic, share: (value) => Math.min(1, Math.max(0, (bent(value) - first) / (last - first))) };
}
