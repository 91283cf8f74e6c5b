// Runs a module as a WASI command, whatever serves its calls.
import { errnoOf } from './abi.mjs';
import { endPhase, watchSetUp } from './phases.mjs';

const WASI = 'wasi_snapshot_preview1';

/**
 * @param {import('./abi.mjs').Calls[string]} call
 * @returns {(...parameters: (number | bigint)[]) => number}
 */
function asImport(call) {
  return (...parameters) => {
    try {
      // An i32 arrives signed, which would make every address above 2 GiB negative.
      call(...parameters.map((value) => (typeof value === 'number' ? value >>> 0 : value)));
      return 0;
    } catch (error) {
      return errnoOf(error);
    }
  };
}

/**
 * Returns when the module's `_start` does.
 * @param {BufferSource} bytes
 * @param {import('./abi.mjs').Memory} memory what `calls` use
 * @param {import('./abi.mjs').Calls} calls
 * @param {number} missing the error number of every other call
 */
export function runCommand(bytes, memory, calls, missing) {
  let start = performance.now();
  const module = new WebAssembly.Module(bytes);
  start = endPhase('compiled', start);

  watchSetUp(calls, () => start);
  const names = WebAssembly.Module.imports(module).filter((it) => it.module === WASI).map((it) => it.name);
  const imports = names.map((name) => [name, Object.hasOwn(calls, name) ? asImport(calls[name]) : () => missing]);
  const { exports } = new WebAssembly.Instance(module, { [WASI]: Object.fromEntries(imports) });
  start = endPhase('instantiated', start);
  if (exports.memory instanceof WebAssembly.Memory) {
    memory.exported = exports.memory;
  }
  if (typeof exports._start !== 'function') {
    throw new Error('the module exports no function _start, so it is not a WASI command');
  }
  exports._start();
}
