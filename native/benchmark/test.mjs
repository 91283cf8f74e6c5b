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
  /** The digest of the input that the latest checked call left behind. */
  #digestOfUsedInput = '';
  #hasSeenNewInput = false;
  #inputsAtATime = 1;
  /** @type {boolean | undefined} Whether a call changes the inputs of other calls too, as when all lie in one buffer. */
  #sharesInputs;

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
   * @param {boolean} verifies whether its result will be compared
   * @returns {Promise<Millis & { result: string }>} with an empty result if the call has none
   */
  async check(verifies) {
    const { run, result } = this.testCase.definition;
    const beforeInput = performance.now();
    const input = this.#known && !this.#known.changesInput ? this.#input : await this.#makeInput();
    const millisOfInput = performance.now() - beforeInput;
    const [digestOfInput, before] = [digestOf(input, AS_DATA), digestOf(input, WHOLE)];
    const { output, millis, isAsync } = await this.watch('run', async () => {
      const start = performance.now();
      const returned = run(this.subject, input);
      const output = isPromise(returned) ? await returned : returned;
      return { output, millis: performance.now() - start, isAsync: isPromise(returned) };
    });
    this.#digestOfUsedInput = digestOf(input, WHOLE);
    const changesInput = this.#digestOfUsedInput !== before;
    const given = output === undefined && changesInput ? input : output;
    const compared = result && verifies ? await this.watch('result', () => result(given, input, this.subject)) : given;
    const read = () => (verifies ? inWords(compared) : 'unchecked');
    const words = compared === undefined && verifies ? '' : await inStep('reading the result', read);

    const known = (this.#known ??= { isAsync, changesInput, digestOfInput });
    this.#input = known.changesInput ? undefined : input;
    this.#ensureKind(isAsync);
    if (changesInput && !known.changesInput) {
      throw new Mistake('run changed its input in a later call and not in the first, so its calls do unequal work');
    }
    return { timed: millis, untimed: known.changesInput ? millisOfInput : 0, result: words };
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
      await this.check(false);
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
    await this.#ensureInputIsNew();
    const start = performance.now();
    let total = 0;
    const emptySpans = [];
    for (let left = count; left > 0; ) {
      const inputs = await this.#newInputs(Math.min(left, this.#inputsAtATime));
      const millis = await this.#time(loop, [...inputs, undefined], -1, inputs.length);
      // The clock is read so often here that its own cost would show. A span with no call in it measures that.
      emptySpans.push(await this.#time(loop, inputs, -1, 0));
      total += millis;
      left -= inputs.length;
      if (inputs.length === this.#inputsAtATime && millis < leastMillis && (await this.#areInputsApart(loop))) {
        this.#inputsAtATime = Math.min(2 * inputs.length, MOST_INPUTS_AT_A_TIME);
      }
    }
    // One interruption of an empty span can outlast all the calls, so the cost is the median of those spans.
    const cost = Float64Array.from(emptySpans).sort()[(emptySpans.length - 1) >> 1] ?? 0;
    const timed = Math.max(0, total - cost * emptySpans.length);
    return { timed, untimed: performance.now() - start - timed };
  }

  /** @param {number} count */
  #newInputs(count) {
    return this.watch('input', async () => {
      const made = [];
      while (made.length < count) {
        made.push(await makeInput(this.testCase, this.subject));
      }
      return made;
    });
  }

  async #ensureInputIsNew() {
    if (this.#hasSeenNewInput) {
      return;
    }
    const input = await this.#makeInput();
    const isLikeFirst = digestOf(input, AS_DATA) === this.#known?.digestOfInput;
    if (!isLikeFirst || digestOf(input, WHOLE) === this.#digestOfUsedInput) {
      throw new Mistake('run changes its input, so input must return a new and equal one each time, and it did not');
    }
    this.#hasSeenNewInput = true;
  }

  /**
   * Whether several inputs can be made ahead of their calls.
   * @param {import('./loop.mjs').Loop} loop
   */
  async #areInputsApart(loop) {
    if (this.#sharesInputs === undefined) {
      const [first, second] = await this.#newInputs(2);
      const before = digestOf(second, WHOLE);
      await this.#time(loop, [first, undefined], 0, 1);
      this.#sharesInputs = digestOf(second, WHOLE) !== before;
    }
    return !this.#sharesInputs;
  }
}
