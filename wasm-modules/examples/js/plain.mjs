const MODULUS = 65521;
/** The sums of this many bytes still fit into 31 bits. */
const BYTES_AT_A_TIME = 2048;

/**
 * The Adler-32 checksum of RFC 1950.
 * @param {Uint8Array} bytes
 */
export function adler32(bytes) {
  let sum = 1;
  let sumOfSums = 0;
  for (let at = 0; at < bytes.length; ) {
    for (const end = Math.min(at + BYTES_AT_A_TIME, bytes.length); at < end; at++) {
      sum += bytes[at];
      sumOfSums += sum;
    }
    sum %= MODULUS;
    sumOfSums %= MODULUS;
  }
  return ((sumOfSums << 16) | sum) >>> 0;
}
