// One test in one process: its input, its result, and its batches.
import { Mistake, inStep } from './failure.mjs';
import { makeInput } from './input.mjs';
import { repeat, repeatAwaiting, sink, teach } from './loop.mjs';
import { digestOf, inWords } from './value.mjs';

/** Inputs that are made anew are made for so many calls at a time that those last this many steps of the clock. */
const LEAST_CLOCK_STEPS = 50;
const LEAST_MILLIS_AT_A_TIME = 0.02;
const MOST_INPUTS_AT_A_TIME = 4096;

/** @typedef {{ timed: number, untimed: number }} Millis */

/** @param {unknown} value */
function isPromise(value) {
  return typeof (/** @type {{ then?: unknown } | undefined} */ (value)?.then) === 'function';
}

/** An instance of a class often stands for something in a module's memory, whose address differs from one to the next. */
const AS_DATA = { opensInstances: false };
const WHOLE = { opensInstances: true };

export class Test {
  /** @type {{ isAsync: boolean, changesInput: boolean, digestOfInput: string } | undefined} What the first call showed. */
  #known;
  /** @type {unknown} The input of every call, if `run` leaves it alone. */
  #input;
  #inputsAtATime = 1;

  /**
   * @param {import('./shape.mjs').Case} testCase
   * @param {unknown} subject what the variant's function returned
   * @param {import('./guest.mjs').Watch} watch
   */
  constructor(testCase, subject, watch) {
    this.testCase = testCase;
    this.subject = subject;
    this.watch = watch;
  }

  #makeInput() {
    return this.watch('input', () => makeInput(this.testCase, this.subject));
  }

  /** A digest that tells whether another run gave the test the same input. */
  async digestOfInput() {
    return digestOf(await this.#makeInput(), AS_DATA);
  }

  /**
   * Times one call.
   * @returns {Promise<{ millis: number, result: string }>} with an empty result if the call has none
   */
  async check() {
    const { run, result } = this.testCase.definition;
    const input = this.#known && !this.#known.changesInput ? this.#input : await this.#makeInput();
    const [digestOfInput, before] = [digestOf(input, AS_DATA), digestOf(input, WHOLE)];
    const { output, millis, isAsync } = await this.watch('run', async () => {
      const start = performance.now();
      const returned = run(this.subject, input);
      const output = isPromise(returned) ? await returned : returned;
      return { output, millis: performance.now() - start, isAsync: isPromise(returned) };
    });
    const changesInput = digestOf(input, WHOLE) !== before;
    const given = output === undefined && changesInput ? input : output;
    const compared = result ? await this.watch('result', () => result(given, input, this.subject)) : given;
    const words = compared === undefined ? '' : await inStep('reading the result', () => inWords(compared));

    const known = (this.#known ??= { isAsync, changesInput, digestOfInput });
    this.#input = known.changesInput ? undefined : input;
    this.#ensureKind(isAsync);
    if (changesInput && !known.changesInput) {
      throw new Mistake('run changed its input in a later call and not in the first, so its calls do unequal work');
    }
    return { millis, result: words };
  }

  /** @param {boolean} isAsync */
  #ensureKind(isAsync) {
    if (isAsync && !this.#known?.isAsync) {
      throw new Mistake('run returned a promise in a later call and not in the first: make it an async function');
    }
  }

  /**
   * Times `count` calls.
   * @param {number} count
   * @param {() => number} clockStep in milliseconds
   * @returns {Promise<Millis>}
   */
  async run(count, clockStep) {
    if (!this.#known) {
      await this.check();
    }
    const loop = this.#known?.isAsync ? repeatAwaiting : repeat;
    await teach(loop);
    if (this.#known?.changesInput) {
      return this.#runOnNewInputs(loop, count, Math.max(LEAST_MILLIS_AT_A_TIME, LEAST_CLOCK_STEPS * clockStep()));
    }
    return { timed: await this.#time(loop, [this.#input, undefined], 0, count), untimed: 0 };
  }

  /**
   * @param {import('./loop.mjs').Loop} loop
   * @param {unknown[]} inputs
   * @param {number} mask
   * @param {number} count
   */
  async #time(loop, inputs, mask, count) {
    const millis = await this.watch('run', async () => {
      const start = performance.now();
      const pending = loop(this.testCase.definition.run, this.subject, inputs, mask, count);
      if (pending) {
        await pending;
      }
      return performance.now() - start;
    });
    this.#ensureKind(isPromise(sink.output));
    return millis;
  }

  /**
   * Few inputs are made at a time, so that each is still in the processor's cache when its call comes.
   * @param {import('./loop.mjs').Loop} loop
   * @param {number} count
   * @param {number} leastMillis how long the calls between two readings of the clock should last
   * @returns {Promise<Millis>}
   */
  async #runOnNewInputs(loop, count, leastMillis) {
    const start = performance.now();
    let timed = 0;
    for (let left = count; left > 0; ) {
      const inputs = await this.#newInputs(Math.min(left, this.#inputsAtATime), left === count);
      const millis = await this.#time(loop, [...inputs, undefined], -1, inputs.length);
      if (inputs.length === this.#inputsAtATime && millis < leastMillis) {
        this.#inputsAtATime = Math.min(2 * inputs.length, MOST_INPUTS_AT_A_TIME);
      }
      [timed, left] = [timed + millis, left - inputs.length];
    }
    return { timed, untimed: performance.now() - start - timed };
  }

  /**
   * @param {number} count
   * @param {boolean} checks whether to make sure that they are new, and like the first
   */
  async #newInputs(count, checks) {
    const inputs = await this.watch('input', async () => {
      const made = [];
      while (made.length < count) {
        made.push(await makeInput(this.testCase, this.subject));
      }
      return made;
    });
    if (checks && digestOf(inputs[0], AS_DATA) !== this.#known?.digestOfInput) {
      throw new Mistake('run changes its input, so input must return a new and equal one each time, and it did not');
    }
    return inputs;
  }
}
