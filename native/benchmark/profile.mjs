// Splits a test's time into its parts, with V8's own sampling profiler.
//
// A file is *glue* if WebAssembly runs beneath any of its functions, or calls one. The engine's built-in functions, such as those
// that copy bytes and encode strings, belong to the code that called them.
import { Session } from 'node:inspector/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import v8 from 'node:v8';

const MICROS_BETWEEN_SAMPLES = 211;
const OWN_FOLDER = new URL('.', import.meta.url).href;
const LOOPS = new URL('loop.mjs', import.meta.url).href;

/** @typedef {import('node:inspector').Profiler.ProfileNode} Node */
/** @typedef {'webassembly' | 'glue' | 'javascript' | 'collector' | 'engine'} Part */

/** @param {Node} node */
function isWasm({ callFrame: { url, functionName } }) {
  return url.startsWith('wasm:') || url.endsWith('.wasm') || functionName.startsWith('wasm-function[');
}

/** @param {Node} node */
function isWrapper({ callFrame: { functionName } }) {
  return /^(js-to-wasm|wasm-to-js)/.test(functionName);
}

/** @param {Node} node */
function isInFile(node) {
  return /^(file:|\/)/.test(node.callFrame.url) && !isWasm(node);
}

/**
 * @param {Node[]} nodes
 * @returns {Node[][]} for each node, itself and then its callers
 */
function stacksOf(nodes) {
  const callers = new Map(nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node])));
  return nodes.map((node) => {
    const stack = [];
    for (let at = /** @type {Node | undefined} */ (node); at; at = callers.get(at.id)) {
      stack.push(at);
    }
    return stack;
  });
}

/**
 * @param {Node[]} stack
 * @param {Set<string>} glue
 * @returns {[Part, Node] | undefined} the part and the function that a sample counts for, unless it is of untimed work
 */
function ownerOf(stack, glue) {
  const owner = stack.find((node) => isWasm(node) || isWrapper(node) || isInFile(node));
  const ours = stack.find((node) => node.callFrame.url.startsWith(OWN_FOLDER));
  if (ours && ours.callFrame.url !== LOOPS) {
    return undefined;
  }
  if (!owner) {
    return [stack[0].callFrame.functionName === '(garbage collector)' ? 'collector' : 'engine', stack[0]];
  }
  if (isWrapper(owner) || glue.has(owner.callFrame.url)) {
    return ['glue', owner];
  }
  return [isWasm(owner) ? 'webassembly' : 'javascript', owner];
}

/**
 * Must come before anything is optimized. Where V8 has inlined the wrapper of a call to WebAssembly, its profiler can give the
 * time of the function that is called to that wrapper.
 */
export function prepare() {
  v8.setFlagsFromString('--no-turbo-inline-js-wasm-calls');
}

/**
 * @param {() => Promise<unknown>} work
 * @param {string} benchmark its file, which is no glue
 * @returns {Promise<{ part: Part, function: string, samples: number }[]>}
 */
export async function profile(work, benchmark) {
  const session = new Session();
  session.connect();
  await session.post('Profiler.enable');
  await session.post('Profiler.setSamplingInterval', { interval: MICROS_BETWEEN_SAMPLES });
  await session.post('Profiler.start');
  await work();
  const stacks = stacksOf((await session.post('Profiler.stop')).profile.nodes);

  const aroundWasm = stacks.filter((stack) => stack.some((node) => isWasm(node) || isWrapper(node))).flat();
  const files = aroundWasm.filter(isInFile).map((node) => node.callFrame.url);
  const glue = new Set(files.filter((url) => !url.startsWith(OWN_FOLDER) && url !== pathToFileURL(benchmark).href));
  return stacks.flatMap((stack) => {
    const [owner, samples] = [ownerOf(stack, glue), stack[0].hitCount];
    if (!owner || !samples) {
      return [];
    }
    const [part, node] = owner;
    const { functionName, url, lineNumber } = node.callFrame;
    const place = isInFile(node) ? ` ${path.basename(url)}:${lineNumber + 1}` : '';
    return [{ part, function: url === LOOPS ? '(the timed loop)' : `${functionName || '(anonymous)'}${place}`, samples }];
  });
}
