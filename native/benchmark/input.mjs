// Makes a test's input. Every variant must get the same one, so the sources of chance are seeded meanwhile.
import { inStep } from './failure.mjs';

/** @returns {() => number} Marsaglia's xorshift generator of 32 bits, always from one seed */
function seededWords() {
  let state = 0x2545f491;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
}

/**
 * @param {import('./shape.mjs').Case} testCase
 * @param {unknown} subject
 * @returns {Promise<unknown>}
 */
export async function makeInput({ definition, size }, subject) {
  if (!definition.input) {
    return undefined;
  }
  const [next, random, getRandomValues] = [seededWords(), Math.random, crypto.getRandomValues];
  Math.random = () => next() / 2 ** 32;
  crypto.getRandomValues = (view) => {
    const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
    for (let at = 0; at < bytes.length; at++) {
      bytes[at] = next() >>> 24;
    }
    return view;
  };
  try {
    return await inStep('input', () => definition.input?.(size, subject));
  } finally {
    Math.random = random;
    crypto.getRandomValues = getRandomValues;
  }
}
