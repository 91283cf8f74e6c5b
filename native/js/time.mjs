// Clocks, and waiting for them.
import { ERRNO, Refusal } from './abi.mjs';

const [REALTIME, MONOTONIC, PROCESS_TIME, THREAD_TIME] = [0, 1, 2, 3];
const [SUBSCRIPTION_BYTES, EVENT_BYTES] = [48, 32];
const CLOCK_EVENT = 0;
const ABSOLUTE = 1;

// Date counts milliseconds, so it only anchors the finer clock.
const epoch = BigInt(Date.now()) * 1_000_000n - process.hrtime.bigint();
const neverChanged = new Int32Array(new SharedArrayBuffer(4));

/**
 * Blocks the thread without using the processor.
 * @param {number} millis
 */
export function sleep(millis) {
  Atomics.wait(neverChanged, 0, 0, millis);
}

/**
 * @param {number} clock
 * @returns {bigint} nanoseconds
 */
function now(clock) {
  if (clock === MONOTONIC) {
    return process.hrtime.bigint();
  }
  if (clock === REALTIME) {
    return epoch + process.hrtime.bigint();
  }
  if (clock === PROCESS_TIME || clock === THREAD_TIME) {
    const { user, system } = process.cpuUsage();
    return BigInt(user + system) * 1000n;
  }
  throw new Refusal('EINVAL');
}

/**
 * A subscription, with the nanoseconds until it is due. One that cannot be served is due at once, with an error.
 * @param {DataView} view
 */
function subscription(view) {
  const common = { tag: view.getBigUint64(0, true), type: view.getUint8(8) };
  const clock = view.getUint32(16, true);
  if (common.type !== CLOCK_EVENT || clock > MONOTONIC) {
    return { ...common, delay: 0n, errno: ERRNO.ENOTSUP };
  }
  const origin = view.getUint16(40, true) & ABSOLUTE ? now(clock) : 0n;
  return { ...common, delay: view.getBigUint64(24, true) - origin, errno: 0 };
}

/**
 * @param {import('./abi.mjs').Memory} memory
 * @returns {import('./abi.mjs').Calls}
 */
export function timeCalls(memory) {
  return {
    clock_time_get(clock, _precision, result) {
      memory.setU64(result, now(clock));
    },

    clock_res_get(clock, result) {
      if (clock > THREAD_TIME) {
        throw new Refusal('EINVAL');
      }
      memory.setU64(result, clock > MONOTONIC ? 1000n : 1n);
    },

    poll_oneoff(input, output, count, result) {
      if (count === 0) {
        throw new Refusal('EINVAL');
      }
      const wanted = [];
      for (let i = 0; i < count; i++) {
        wanted.push(subscription(memory.view(input + i * SUBSCRIPTION_BYTES, SUBSCRIPTION_BYTES)));
      }
      const soonest = wanted.reduce((least, { delay }) => (delay < least ? delay : least), wanted[0].delay);
      const start = now(MONOTONIC);
      let waited = 0n;
      for (; waited < soonest; waited = now(MONOTONIC) - start) {
        sleep(Number(soonest - waited) / 1e6);
      }
      const due = wanted.filter(({ delay }) => delay <= waited);
      due.forEach(({ tag, errno, type }, i) => {
        const event = memory.record(output + i * EVENT_BYTES, EVENT_BYTES);
        event.setBigUint64(0, tag, true);
        event.setUint16(8, errno, true);
        event.setUint8(10, type);
      });
      memory.setU32(result, due.length);
    },
  };
}
