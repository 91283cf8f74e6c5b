// The timed loops.
//
// What they add to each call: one indirect call, one load and one store, which take a few nanoseconds. A synchronous `run`
// pays for no `await`.
//
// No engine may drop or hoist the work. So the loop is first taught many different functions, after which it inlines none:
// `run` is compiled by itself, must return its result, and knows nothing of its arguments. And even where it is inlined after
// all, its input is loaded from a place that depends on the counter, and its result is stored where others can see it.

/** More functions than any engine tells apart at one call site. */
const DECOYS = 40;
/** Enough calls for every engine to optimize the loop. */
const CALLS_OF_EACH_DECOY = 5000;

/** @type {{ output: unknown }} */
export const sink = { output: undefined };

/**
 * @callback Loop Calls `run` `count` times, with the inputs at the counter's bits under `mask`.
 * @param {import('./shape.mjs').Definition['run']} run
 * @param {unknown} subject
 * @param {unknown[]} inputs
 * @param {number} mask
 * @param {number} count
 * @returns {void | Promise<void>}
 */

/** @type {Loop} */
export function repeat(run, subject, inputs, mask, count) {
  for (let call = 0; call < count; call++) {
    sink.output = run(subject, inputs[call & mask]);
  }
}

/** @type {(...given: Parameters<Loop>) => Promise<void>} */
export async function repeatAwaiting(run, subject, inputs, mask, count) {
  for (let call = 0; call < count; call++) {
    sink.output = await run(subject, inputs[call & mask]);
  }
}

/** @type {Set<Loop>} */
const taught = new Set();

/**
 * Has `loop` call many functions, unless it has already.
 * @param {Loop} loop
 */
export async function teach(loop) {
  if (taught.has(loop)) {
    return;
  }
  taught.add(loop);
  // Closures of one function would count as one target, so each has a text of its own.
  const outputs = ['input', 'subject', '0.5', '1', 'undefined'];
  const decoy = (/** @type {number} */ number) => `return ${outputs[number % outputs.length]}; // ${number}`;
  const decoys = Array.from({ length: DECOYS }, (_, number) => new Function('subject', 'input', decoy(number)));
  for (const count of [1, 10, loop === repeat ? CALLS_OF_EACH_DECOY : 100]) {
    for (const run of decoys) {
      await loop(/** @type {() => unknown} */ (run), {}, [{}, undefined], 1, count);
    }
  }
}
