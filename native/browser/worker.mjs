// Runs a WASI preview 1 command in a browser, with streams, clocks and random bytes, and with no files.
import { ERRNO, Memory } from '../js/abi.mjs';
import { runCommand } from '../js/command.mjs';
import { phases } from '../js/phases.mjs';
import { processCalls } from '../js/process.mjs';
import { timeCalls } from '../js/time.mjs';
import { waitingCalls } from '../js/waiting.mjs';
import * as relay from './relay.mjs';
import { checkOpen, flush, streamCalls } from './streams.mjs';

/** @type {import('../js/process.mjs').Endings} */
const endings = {
  exit(status) {
    flush();
    if (status === 0) {
      relay.write('err', phases());
    }
    return relay.exit(status);
  },
  fail(message, status) {
    flush();
    return relay.fail(message, status);
  },
};

/** @param {number} descriptor */
function readyBytes(descriptor) {
  checkOpen(descriptor);
  return 1;
}

const memory = new Memory();
try {
  const calls = {
    ...processCalls(memory, relay.words(), endings),
    ...timeCalls(memory),
    ...streamCalls(memory),
    ...waitingCalls(memory, readyBytes),
  };
  // Every other call is about a file, a folder or a socket.
  runCommand(relay.module(), memory, calls, ERRNO.EBADF);
} catch (error) {
  endings.fail(String(error), 1);
}
endings.exit(0);
