// What a guest has as a process: arguments, an empty environment, random bytes and its exit.

const MOST_RANDOM_BYTES = 65536;

/**
 * @param {import('./abi.mjs').Memory} memory
 * @param {string[]} words the guest's name and arguments
 * @returns {import('./abi.mjs').Calls}
 */
export function processCalls(memory, words) {
  const encoded = words.map((word) => Buffer.from(`${word}\0`));
  return {
    args_sizes_get(count, size) {
      memory.setU32(count, encoded.length);
      memory.setU32(size, encoded.reduce((sum, word) => sum + word.length, 0));
    },

    args_get(pointers, text) {
      encoded.forEach((word, i) => {
        memory.setU32(pointers + 4 * i, text);
        memory.bytes(text, word.length).set(word);
        text += word.length;
      });
    },

    environ_sizes_get(count, size) {
      memory.setU32(count, 0);
      memory.setU32(size, 0);
    },

    environ_get() {
      // There is nothing to copy.
    },

    random_get(address, length) {
      const target = memory.bytes(address, length);
      for (let at = 0; at < length; at += MOST_RANDOM_BYTES) {
        target.set(crypto.getRandomValues(new Uint8Array(Math.min(MOST_RANDOM_BYTES, length - at))), at);
      }
    },

    proc_exit(status) {
      // Only eight bits reach the parent, and a failure must not wrap round to success.
      process.exit(Math.min(status, 255));
    },
  };
}
