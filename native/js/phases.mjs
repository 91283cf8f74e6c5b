// Times the phases between a module's bytes and its first result, for wasmgauge's measure `cold`.
// They are printed only when the guest has ended, so that the printing is part of none.

const [STANDARD_INPUT, STANDARD_OUTPUT] = [0, 1];

/** @type {Map<string, number>} The milliseconds of each phase, by its name. */
const times = new Map();

/**
 * Notes that the phase `name` has ended, which began at `start`.
 * @param {string} name
 * @param {number} start a reading of `performance.now`
 * @returns {number} the reading at which the next phase begins
 */
export function endPhase(name, start) {
  const now = performance.now();
  times.set(name, now - start);
  return now;
}

/**
 * Makes `calls` note when the set-up of a guest in lockstep ends. In a cold start, that guest says that it is ready, reads
 * one command, answers, and finds its input ended. So it was ready the last time but one that it turned from writing to reading.
 * @param {import('./abi.mjs').Calls} calls
 * @param {() => number} start gives the reading at which the set-up began
 */
export function watchSetUp(calls, start) {
  const { fd_read: read, fd_write: write } = calls;
  /** @type {number | undefined} */
  let lastWrite;
  /** @type {number | undefined} */
  let lastTurn;
  calls.fd_write = (descriptor, vector, length, result) => {
    lastWrite = descriptor === STANDARD_OUTPUT ? performance.now() : lastWrite;
    write(descriptor, vector, length, result);
  };
  calls.fd_read = (descriptor, vector, length, result) => {
    if (descriptor === STANDARD_INPUT && lastWrite !== lastTurn) {
      if (lastTurn !== undefined) {
        times.set('set-up', lastTurn - start());
      }
      lastTurn = lastWrite;
    }
    read(descriptor, vector, length, result);
  };
}

/** @returns {string} a line for each phase, for standard error */
export function phases() {
  return [...times].map(([name, millis]) => `\n@wg ${name} ${Math.round(millis * 1e6)}\n`).join('');
}
