// Compares values by what they hold. A Buffer, a typed array and an array of the same numbers are equal, and so are objects
// whose keys are in another order.
import { Mistake } from './failure.mjs';

/** A value whose text is longer than this is shown as its start and its digest. */
const MOST_LETTERS = 48;

const float = new Float64Array(1);
const halves = new Uint32Array(float.buffer);

/** A hash of 64 bits. It tells honest results apart, and need not withstand an attacker. */
class Digest {
  low = 0x6a09e667;
  high = 0x3c6ef372;

  /** @param {number} word */
  addWord(word) {
    this.low = Math.imul(this.low ^ word, 0x9e3779b1);
    this.low ^= this.low >>> 15;
    this.high = Math.imul(this.high + this.low + word, 0x85ebca6b);
    this.high ^= this.high >>> 13;
  }

  /** @param {unknown} value anything but an object */
  addPrimitive(value) {
    const isNumber = typeof value === 'number' || (typeof value === 'bigint' && Number.isSafeInteger(Number(value)));
    if (isNumber && !Number.isNaN(value)) {
      // Adding zero makes one number of the two zeros.
      float[0] = Number(value) + 0;
      this.addWord(halves[0]);
      this.addWord(halves[1]);
      return;
    }
    const text = typeof value === 'string' ? `"${value}` : primitiveInWords(value);
    for (let at = 0; at < text.length; at++) {
      this.addWord(text.charCodeAt(at));
    }
    this.addWord(~text.length);
  }

  /** @param {Digest} inner */
  addDigest(inner) {
    this.addWord(inner.low);
    this.addWord(inner.high);
  }

  toString() {
    return [this.high, this.low].map((word) => (word >>> 0).toString(16).padStart(8, '0')).join('');
  }
}

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function isObject(value) {
  return typeof value === 'object' && value !== null;
}

/** @param {unknown} value */
function primitiveInWords(value) {
  return typeof value === 'function' ? 'function' : String(value);
}

/**
 * @param {object} object
 * @returns {Iterable<unknown> | undefined} its elements, if it is any kind of list
 */
function elementsOf(object) {
  if (object instanceof DataView) {
    return new Uint8Array(object.buffer, object.byteOffset, object.byteLength);
  }
  if (object instanceof ArrayBuffer || object instanceof SharedArrayBuffer) {
    // A buffer that was transferred has no bytes, and cannot be viewed.
    return object.byteLength === 0 ? [] : new Uint8Array(object);
  }
  if (ArrayBuffer.isView(object)) {
    return object.byteLength === 0 ? [] : /** @type {Uint8Array} */ (object);
  }
  if (object instanceof Date) {
    return [object.getTime()];
  }
  if (object instanceof URL || object instanceof RegExp || object instanceof Error) {
    return [String(object)];
  }
  if (Array.isArray(object) || object instanceof Map || object instanceof Set) {
    return object;
  }
  const { toJSON } = /** @type {{ toJSON?: unknown }} */ (object);
  return typeof toJSON === 'function' && isInstanceOfClass(object) ? [toJSON.call(object)] : undefined;
}

/** @param {object} object */
function sortedEntries(object) {
  return Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1));
}

/** @param {object} object */
function isInstanceOfClass(object) {
  return ![null, Object.prototype].includes(Object.getPrototypeOf(object));
}

/**
 * Fails on an instance that keeps its content where no field shows it: in private fields, in the engine, or in a module's
 * memory, to which wasm-bindgen's objects only point. All such objects would be equal.
 * @param {object} object no kind of list
 */
function ensureReadable(object) {
  if (isInstanceOfClass(object) && Object.keys(object).every((key) => key === '__wbg_ptr')) {
    const kind = object.constructor?.name || Object.prototype.toString.call(object);
    throw new Mistake(
      `its result holds a ${kind}, whose content cannot be read and so cannot be compared. Have run finish the work, and ` +
        'give the test a `result` function that returns plain data, or pass --no-verify',
    );
  }
}

/**
 * Walks with a stack of its own, so that a long linked list does not overflow the engine's.
 * @param {unknown} root
 * @param {object} options
 * @param {boolean} options.opensInstances whether the fields of an instance of a class count
 * @param {(object: object) => void} [options.inspect] is shown each object that is no kind of list
 * @returns {string}
 */
export function digestOf(root, { opensInstances, inspect }) {
  /** @type {Map<object, Digest>} An object that is met again inside itself has an empty digest there. */
  const known = new Map();
  /** @type {{ object: object, parts: Iterator<unknown>, digest: Digest }[]} */
  const stack = [{ object: {}, parts: [root].values(), digest: new Digest() }];
  for (;;) {
    const { object, parts, digest } = stack[stack.length - 1];
    let next = parts.next();
    for (; !next.done && !isObject(next.value); next = parts.next()) {
      digest.addPrimitive(next.value);
    }
    if (next.done) {
      stack.pop();
      if (stack.length === 0) {
        return digest.toString();
      }
      known.set(object, digest);
      stack[stack.length - 1].digest.addDigest(digest);
      continue;
    }
    const inner = /** @type {object} */ (next.value);
    const ofEarlier = known.get(inner);
    if (ofEarlier) {
      digest.addDigest(ofEarlier);
      continue;
    }
    known.set(inner, new Digest());
    const fields = () => (opensInstances || !isInstanceOfClass(inner) ? sortedEntries(inner).flat() : []);
    const elements = elementsOf(inner);
    if (!elements) {
      inspect?.(inner);
    }
    const innerParts = elements ?? ['{', ...fields()];
    stack.push({ object: inner, parts: innerParts[Symbol.iterator](), digest: new Digest() });
  }
}

/**
 * @param {unknown} value
 * @returns {Generator<string>} its text in pieces, of which a reader takes only the first
 */
function* pieces(value) {
  if (!isObject(value)) {
    yield typeof value === 'string' ? JSON.stringify(value.slice(0, MOST_LETTERS)) : primitiveInWords(value);
    return;
  }
  const elements = elementsOf(value);
  yield elements ? '[' : '{';
  let separator = '';
  for (const [key, part] of elements ? withoutKeys(elements) : sortedEntries(value)) {
    yield elements ? separator : `${separator}${key}:`;
    yield* pieces(part);
    separator = ',';
  }
  yield elements ? ']' : '}';
}

/**
 * @param {Iterable<unknown>} elements
 * @returns {Generator<[string, unknown]>}
 */
function* withoutKeys(elements) {
  for (const element of elements) {
    yield ['', element];
  }
}

/**
 * One line that is the same for equal values, and that a person can recognize.
 * @param {unknown} value
 */
export function inWords(value) {
  const digest = digestOf(value, { opensInstances: true, inspect: ensureReadable });
  let text = '';
  for (const piece of pieces(value)) {
    text += piece;
    if (text.length > MOST_LETTERS) {
      return `${text.slice(0, MOST_LETTERS)}… #${digest}`;
    }
  }
  return text;
}
