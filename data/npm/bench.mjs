// Published WebAssembly packages against their rivals in plain JavaScript. This is the benchmark of the recorded run `npm`.
// hash-wasm keeps one hasher for all calls, which is its only synchronous way.

/**
 * @typedef {object} Functions
 * @property {(bytes: Uint8Array) => number} xxh32
 * @property {(bytes: Uint8Array) => Uint8Array} sha256
 * @property {(bytes: Uint8Array) => Uint8Array} blake2b
 * @property {(bytes: Uint8Array, nonce: Uint8Array, key: Uint8Array) => Uint8Array} secretbox
 * @property {(secret: Uint8Array, point: Uint8Array) => Uint8Array} x25519
 */

/** @type {Record<string, () => Promise<Functions>>} */
export const variants = {
  javascript: async () => {
    const { xxHash32 } = await import('js-xxhash');
    const { sha256 } = await import('@noble/hashes/sha2.js');
    const { blake2b } = await import('@noble/hashes/blake2.js');
    const { xsalsa20poly1305 } = await import('@noble/ciphers/salsa.js');
    const { x25519 } = await import('@noble/curves/ed25519.js');
    return {
      xxh32: xxHash32,
      sha256,
      blake2b,
      secretbox: (bytes, nonce, key) => xsalsa20poly1305(key, nonce).encrypt(bytes),
      x25519: x25519.scalarMult,
    };
  },
  webassembly: async () => {
    const { h32Raw } = await (await import('xxhash-wasm')).default();
    const { createSHA256, createBLAKE2b } = await import('hash-wasm');
    const [sha256, blake2b] = [await createSHA256(), await createBLAKE2b()];
    const { default: sodium } = await import('libsodium-wrappers');
    await sodium.ready;
    return {
      xxh32: h32Raw,
      sha256: (bytes) => sha256.init().update(bytes).digest('binary'),
      blake2b: (bytes) => blake2b.init().update(bytes).digest('binary'),
      secretbox: sodium.crypto_secretbox_easy,
      x25519: sodium.crypto_scalarmult,
    };
  },
};

const sizes = [16, 1024, 65536];

/** @param {number} size */
const randomBytes = (size) => crypto.getRandomValues(new Uint8Array(size));

/** @param {'xxh32' | 'sha256' | 'blake2b'} name */
const hashing = (name) => ({
  sizes,
  input: randomBytes,
  run: (/** @type {Functions} */ functions, /** @type {Uint8Array} */ bytes) => functions[name](bytes),
});

export const tests = {
  xxh32: hashing('xxh32'),
  sha256: hashing('sha256'),
  blake2b: hashing('blake2b'),
  secretbox: {
    sizes,
    input: (/** @type {number} */ size) => ({ bytes: randomBytes(size), nonce: randomBytes(24), key: randomBytes(32) }),
    run: (/** @type {Functions} */ { secretbox }, /** @type {Record<string, Uint8Array>} */ { bytes, nonce, key }) =>
      secretbox(bytes, nonce, key),
  },
  x25519: {
    input: () => ({ secret: randomBytes(32), point: randomBytes(32) }),
    run: (/** @type {Functions} */ { x25519 }, /** @type {Record<string, Uint8Array>} */ { secret, point }) => x25519(secret, point),
  },
};
