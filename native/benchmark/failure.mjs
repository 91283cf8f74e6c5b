// Puts what went wrong into one line: the cause first, and then the place in the user's own files.

const MOST_LETTERS = 400;
/** The end of a line of a stack, in the form of any engine. */
const FRAME = /((?:file:\/\/|http:\/\/|\/).*?):(\d+)(?::\d+)?\)?$/;

/** Something that we have found wrong with a benchmark. It has no stack worth showing. */
export class Mistake extends Error {}

/** What the user's code threw, with the step in which it did. */
export class Thrown {
  /**
   * @param {unknown} error
   * @param {string} step
   */
  constructor(error, step) {
    this.error = error;
    this.step = step;
  }
}

/**
 * Calls the user's code.
 * @template T
 * @param {string} step words that follow `in`
 * @param {() => T} work
 * @returns {Promise<Awaited<T>>}
 */
export async function inStep(step, work) {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Mistake || error instanceof Thrown ? error : new Thrown(error, step);
  }
}

/**
 * @typedef {object} Locator Finds places in the user's own files, each as `FILE:LINE`.
 * @property {(address: string, line: number) => string | undefined} ofFrame
 * @property {(error: Error) => string | undefined} [withoutFrame] for an error in loading, which has no stack of the user's
 */

/**
 * @param {Error} error
 * @param {Locator} locator
 */
function placeOf(error, locator) {
  const frames = String(error.stack).split('\n').flatMap((line) => FRAME.exec(line)?.slice(1).join('\n') ?? []);
  const places = frames.map((frame) => frame.split('\n')).map(([address, line]) => locator.ofFrame(address, Number(line)));
  return places.find(Boolean) ?? locator.withoutFrame?.(error);
}

/**
 * @param {unknown} failure
 * @param {Locator} locator
 * @returns {string}
 */
export function failureInWords(failure, locator) {
  if (failure instanceof Mistake) {
    return failure.message;
  }
  const { error, step } = failure instanceof Thrown ? failure : new Thrown(failure, 'the background');
  // Bun reports several syntax errors as one that only counts them.
  const first = error instanceof AggregateError && error.errors.length > 0 ? error.errors[0] : error;
  const isError = typeof first?.message === 'string';
  const cause = isError ? `${first.name ?? 'Error'}: ${first.message}` : `it threw ${thrownInWords(first)}`;
  const place = isError ? placeOf(first, locator) : undefined;
  return `${cause.trim().replace(/\s+/g, ' ').slice(0, MOST_LETTERS)} (${place ? `${place}, ` : ''}in ${step})`;
}

/** @param {unknown} value */
function thrownInWords(value) {
  return typeof value === 'object' && value !== null ? Object.prototype.toString.call(value) : String(value);
}
