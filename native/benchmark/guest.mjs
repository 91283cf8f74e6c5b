// Runs one variant of a JavaScript benchmark as a guest of the protocol in docs/protocol.md, on any engine.
import { Mistake, failureInWords, inStep } from './failure.mjs';
import { readBenchmark } from './shape.mjs';
import { Test } from './test.mjs';

const BYTES_IN_A_REPLY = 200;
const READINGS_OF_CLOCK = 1_000_000;

/**
 * @typedef {object} Job What wasmgauge asks of this process.
 * @property {string} file the benchmark
 * @property {string} folder the one that the user ran wasmgauge in
 * @property {string | null} variant `null` if the benchmark is only to be described
 * @property {boolean} verifies whether results are compared
 * @property {number} patience the seconds that a promise may be pending
 */

/**
 * @typedef {object} Host What differs between a process and a page.
 * @property {() => Promise<Record<string, unknown>>} importBenchmark
 * @property {() => Promise<void>} [rest] returns when the engine has finished its own start
 * @property {(replies: string) => Promise<string>} exchange gives the next command, or nothing at the end
 * @property {(abandon: (failure: unknown) => void) => void} onFailure tells of errors that nobody catches
 * @property {boolean} knowsWhenIdle whether that also tells at once when nothing is left to wait for
 * @property {import('./failure.mjs').Locator} locator
 * @property {() => Promise<Profiler>} [profiler]
 */

/**
 * @typedef {object} Profiler
 * @property {() => void} prepare
 * @property {(work: () => Promise<unknown>, benchmark: string) => Promise<unknown>} profile
 */

/** @typedef {<T>(step: string, work: () => T) => Promise<Awaited<T>>} Watch Calls the user's code, which may never return. */

/** Stands for the cause when an engine has nothing left to wait for. */
export const NOTHING_LEFT = Symbol('nothing left');

/** @param {string[]} lines */
function replies(...lines) {
  return lines.map((line) => `\n@wg ${line}\n`).join('');
}

/**
 * @param {'out' | 'fault'} kind
 * @param {string} text
 */
function inHex(kind, text) {
  const digits = Array.from(new TextEncoder().encode(text), (byte) => byte.toString(16).padStart(2, '0'));
  let all = '';
  for (let at = 0; at < digits.length; at += BYTES_IN_A_REPLY) {
    all += replies(`${kind} ${digits.slice(at, at + BYTES_IN_A_REPLY).join('')}`);
  }
  return all;
}

/** @param {number} millis */
function nanos(millis) {
  return Math.max(0, Math.round(millis * 1e6));
}

/** @returns {number} the smallest step of the clock in milliseconds, or 0 if it never moves */
function findClockStep() {
  let [least, steps, last] = [Infinity, 0, performance.now()];
  for (let reading = 0; reading < READINGS_OF_CLOCK && steps < 50; reading++) {
    const now = performance.now();
    if (now > last) {
      [least, steps, last] = [Math.min(least, now - last), steps + 1, now];
    }
  }
  return steps > 0 ? least : 0;
}

export class Guest {
  /** @type {import('./shape.mjs').Benchmark | undefined} */
  #benchmark;
  /** @type {unknown} */
  #subject;
  /** @type {Map<string, Test>} */
  #tests = new Map();
  /** @type {string | undefined} Once something has gone wrong, every command is answered with this. */
  #failure;
  /** @type {((failure: unknown) => void) | undefined} Ends the wait for the user's code. */
  #abandon;
  /** @type {number | undefined} */
  #clockStep;
  /** The time that the variant's function took. */
  #loadingMillis = 0;

  /**
   * @param {Job} job
   * @param {Host} host
   */
  constructor(job, host) {
    this.job = job;
    this.host = host;
    host.onFailure((failure) => (this.#abandon ?? ((it) => this.#fail(it)))(failure));
  }

  /**
   * Answers commands until they end.
   * @returns {Promise<string>} a line for standard error, with the time of loading
   */
  async serve() {
    await this.#load().catch((failure) => this.#fail(failure));
    for (let command = await this.host.exchange(replies('ready 1')); command; ) {
      const [verb, word, count] = command.trim().split(' ');
      const answer = this.#failure ?? (await this.#answer(verb, word, Number(count)).catch((it) => this.#fail(it)));
      command = await this.host.exchange(this.#failure ?? answer);
    }
    return replies(`loaded ${nanos(this.#loadingMillis)}`);
  }

  /** @param {unknown} failure */
  #fail(failure) {
    return (this.#failure ??= inHex('fault', failureInWords(failure, this.host.locator)) + replies('time 0 1'));
  }

  /** @type {Watch} */
  #watch = async (step, work) => {
    const { patience } = this.job;
    /** @type {Promise<never>} */
    const abandoned = new Promise((_, reject) => {
      const pending = () => new Mistake(`a promise never settles: nothing is left that could settle it (in ${step})`);
      this.#abandon = (failure) => reject(failure === NOTHING_LEFT ? pending() : failure);
    });
    const late = `a promise has not settled after ${patience} s, which is a tenth of --timeout (in ${step})`;
    const timer = setTimeout(() => this.#abandon?.(new Mistake(late)), 1000 * patience);
    if (this.host.knowsWhenIdle) {
      timer.unref();
    }
    try {
      return await inStep(step, () => Promise.race([work(), abandoned]));
    } finally {
      clearTimeout(timer);
      this.#abandon = undefined;
    }
  };

  async #load() {
    const { variant } = this.job;
    const exported = await this.#watch('the top level of the benchmark', () => this.host.importBenchmark());
    this.#benchmark = readBenchmark(exported);
    await this.host.rest?.();
    if (variant !== null) {
      const load = this.#benchmark.variants.get(variant);
      if (!load) {
        throw new Mistake(`the benchmark has no variant ${variant} on this engine`);
      }
      this.#subject = await this.#watch(`loading ${variant}`, async () => {
        const start = performance.now();
        const subject = await load();
        this.#loadingMillis = performance.now() - start;
        return subject;
      });
    }
  }

  /** @param {string} word */
  #test(word) {
    const name = decodeURIComponent(word);
    const testCase = this.#benchmark?.cases.find((it) => it.name === name);
    if (!testCase) {
      throw new Mistake(`the benchmark has no test ${name} on this engine`);
    }
    const test = this.#tests.get(name) ?? new Test(testCase, this.#subject, this.#watch);
    this.#tests.set(name, test);
    return test;
  }

  #description() {
    const variants = [...(this.#benchmark?.variants ?? [])].map(([name, load]) => ({ name, text: String(load) }));
    const tests = this.#benchmark?.cases.map(({ definition, ...rest }) => ({ ...rest, unit: definition.unit }));
    return JSON.stringify({ variants, tests });
  }

  /**
   * Besides those of the protocol, there are the commands `describe`, `input`, `prepare-profile` and `profile`.
   * @param {string} verb
   * @param {string} word
   * @param {number} count
   * @returns {Promise<string>}
   */
  async #answer(verb, word, count) {
    const clockStep = () => (this.#clockStep ??= findClockStep());
    const printing = (/** @type {string} */ text, millis = 0) => inHex('out', text) + replies(`time ${nanos(millis)} 0`);
    switch (verb) {
      case 'check': {
        const { timed, untimed, result } = await this.#test(word).check(this.job.verifies);
        return replies(`untimed ${nanos(untimed)}`) + printing(result, timed);
      }
      case 'run': {
        const { timed, untimed } = await this.#test(word).run(count, clockStep);
        return replies(`untimed ${nanos(untimed)}`, `time ${nanos(timed)} 0`);
      }
      case 'clock':
        return printing('', clockStep());
      case 'describe':
        return printing(this.#description());
      case 'input':
        return printing(await this.#test(word).digestOfInput());
      case 'prepare-profile':
        (await this.host.profiler?.())?.prepare();
        return printing('');
      case 'profile': {
        const work = () => this.#test(word).run(count, clockStep);
        return printing(JSON.stringify(await (await this.host.profiler?.())?.profile(work, this.job.file)));
      }
      default:
        // This is `list`. wasmgauge knows the tests from their description, and there are none of the driver's.
        return printing('');
    }
  }
}
