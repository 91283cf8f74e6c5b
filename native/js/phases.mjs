// Times the phases between a module's bytes and its first result, for wasmgauge's measure `cold`.
// They are printed only when the guest has ended, so that the printing is part of none.

/** @type {string[]} */
const lines = [];

/**
 * Notes that the phase `name` has ended, which began at `start`.
 * @param {string} name
 * @param {number} start a reading of `performance.now`
 * @returns {number} the reading at which the next phase begins
 */
export function endPhase(name, start) {
  const now = performance.now();
  lines.push(`\n@wg ${name} ${Math.round((now - start) * 1e6)}\n`);
  return now;
}

/** @returns {string} a line for each phase, for standard error */
export function phases() {
  return lines.join('');
}
