// Reads what a benchmark exports, and says what is wrong with its shape.
import { Mistake } from './failure.mjs';

const [MOST_VARIANTS, MOST_TESTS] = [64, 1000];
const FUNCTIONS_OF_TEST = ['input', 'run', 'result'];
const KEYS_OF_TEST = [...FUNCTIONS_OF_TEST, 'sizes', 'unit'];

/**
 * @typedef {object} Definition A test as the user wrote it.
 * @property {(subject: unknown, input: unknown) => unknown} run
 * @property {(size: number | undefined, subject: unknown) => unknown} [input]
 * @property {(output: unknown, input: unknown, subject: unknown) => unknown} [result]
 * @property {number[]} [sizes]
 * @property {string} [unit]
 */

/**
 * @typedef {object} Case A test at one of its sizes.
 * @property {string} name
 * @property {string} family the name of the test without the size
 * @property {number | undefined} size
 * @property {Definition} definition
 */

/** @typedef {{ variants: Map<string, () => unknown>, cases: Case[] }} Benchmark */

/**
 * @param {unknown} isRight
 * @param {string} message
 * @returns {asserts isRight}
 */
function ensure(isRight, message) {
  if (!isRight) {
    throw new Mistake(message);
  }
}

/**
 * @param {Record<string, unknown>} exported
 * @param {'variants' | 'tests'} name
 * @param {string} example
 * @returns {[string, unknown][]}
 */
function entriesOf(exported, name, example) {
  const object = exported[name];
  const hint = `as in: export const ${name} = { ${example} }`;
  ensure(object !== undefined, `it exports no \`${name}\`, ${hint}`);
  ensure(typeof object === 'object' && object && !Array.isArray(object), `\`${name}\` must be an object, ${hint}`);
  const entries = Object.entries(object);
  ensure(entries.length > 0, `\`${name}\` is empty, and needs an entry ${hint}`);
  for (const [key] of entries) {
    ensure(key.trim() === key && /^\P{Cc}+$/u.test(key), `${JSON.stringify(key)} in \`${name}\` is no usable name`);
  }
  return entries;
}

/**
 * @param {string[]} names
 * @param {string} kind
 */
function ensureDistinct(names, kind) {
  const lowered = names.map((name) => name.toLowerCase());
  const twice = names.find((_, place) => lowered.indexOf(lowered[place]) < place);
  ensure(twice === undefined, `two ${kind} would be named ${twice}`);
}

/**
 * @param {string} name
 * @param {unknown} given
 * @returns {Case[]}
 */
function casesOf(name, given) {
  const test = /** @type {Record<string, unknown>} */ (given);
  ensure(typeof test === 'object' && test, `tests.${name} must be an object, as in { run: (subject, input) => … }`);
  for (const [key, value] of Object.entries(test)) {
    ensure(KEYS_OF_TEST.includes(key), `tests.${name} has \`${key}\`, which is none of ${KEYS_OF_TEST.join(', ')}`);
    const isFunction = value === undefined || typeof value === 'function';
    ensure(isFunction || !FUNCTIONS_OF_TEST.includes(key), `tests.${name}.${key} must be a function`);
  }
  ensure(test.run, `tests.${name} has no \`run\`, as in { run: (subject, input) => … }`);
  ensure(['undefined', 'string'].includes(typeof test.unit), `tests.${name}.unit must be a word, such as 'rows'`);

  const definition = /** @type {Definition} */ (given);
  const { sizes } = definition;
  if (sizes === undefined) {
    return [{ name, family: name, size: undefined, definition }];
  }
  const areSizes = Array.isArray(sizes) && sizes.length > 0 && sizes.every((it) => Number.isSafeInteger(it) && it >= 0);
  ensure(areSizes, `tests.${name}.sizes must be a list of whole numbers, as in [16, 1024]`);
  ensure(definition.input, `tests.${name} has sizes, and so needs \`input: (size) => …\``);
  return [...sizes].sort((a, b) => a - b).map((size) => ({ name: `${name}/${size}`, family: name, size, definition }));
}

/**
 * @param {Record<string, unknown>} module
 * @returns {Benchmark}
 */
export function readBenchmark(module) {
  // The exports of a CommonJS file are all under `default`.
  const exported = { ...Object(module.default), ...module };
  const variants = entriesOf(exported, 'variants', "wasm: () => import('my-package')");
  ensure(variants.length <= MOST_VARIANTS, `it has more than the limit of ${MOST_VARIANTS} variants`);
  ensureDistinct(variants.map(([name]) => name), 'variants');
  for (const [name, load] of variants) {
    ensure(typeof load === 'function', `variants.${name} must be a function that loads it, as in () => import('…')`);
  }
  const tests = entriesOf(exported, 'tests', 'parse: { run: (subject, input) => subject.parse(input) }');
  const cases = tests.flatMap(([name, test]) => casesOf(name, test));
  ensure(cases.length <= MOST_TESTS, `it has more than the limit of ${MOST_TESTS} tests, with each size as one`);
  ensureDistinct(cases.map((it) => it.name), 'tests');
  return { variants: new Map(/** @type {[string, () => unknown][]} */ (variants)), cases };
}
