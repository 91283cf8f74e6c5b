// SHA-256 in plain JavaScript, and in WebAssembly behind its glue. Each variant gives a function from bytes to bytes.
export const variants = {
  noble: async () => (await import('@noble/hashes/sha2.js')).sha256,
  'hash-wasm': async () => {
    const hasher = await (await import('hash-wasm')).createSHA256();
    return (/** @type {Uint8Array} */ bytes) => hasher.init().update(bytes).digest('binary');
  },
};

export const tests = {
  sha256: {
    sizes: [16, 256, 4096, 65536],
    input: (size) => crypto.getRandomValues(new Uint8Array(size)),
    run: (sha256, bytes) => sha256(bytes),
  },
};
