// Each variant runs in a process of its own. The first is the baseline, and the others must give its results.
// Import a variant's code inside its function, so that its loading and its size can be measured.
export const variants = {
  js: async () => (await import('./plain.mjs')).adler32,
  wasm: async () => (await import('./glue.mjs')).adler32,
};

export const tests = {
  adler32: {
    sizes: [16, 256, 4096, 65536],
    // This is not timed. Its random bytes are the same in every variant.
    input: (size) => crypto.getRandomValues(new Uint8Array(size)),
    run: (adler32, bytes) => adler32(bytes),
  },
};
