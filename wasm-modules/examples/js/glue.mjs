// Loads the module and copies bytes into its memory, as the glue of wasm-bindgen or Emscripten would.
const PAGE_BYTES = 65536;

const { instance } = await WebAssembly.instantiateStreaming(fetch(new URL('adler32.wasm', import.meta.url)));
const memory = /** @type {WebAssembly.Memory} */ (instance.exports.memory);
const checksum = /** @type {(length: number) => number} */ (instance.exports.adler32);

/** @param {Uint8Array} bytes */
export function adler32(bytes) {
  if (bytes.length > memory.buffer.byteLength) {
    memory.grow(Math.ceil((bytes.length - memory.buffer.byteLength) / PAGE_BYTES));
  }
  new Uint8Array(memory.buffer).set(bytes);
  return checksum(bytes.length) >>> 0;
}
