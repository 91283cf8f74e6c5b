// Runs a WASI preview 1 command on Node, Bun or Deno. Their own `node:wasi` modules differ, and some corrupt the guest.
import fs from 'node:fs';

import { ERRNO, Memory } from './abi.mjs';
import { runCommand } from './command.mjs';
import { Descriptors, descriptorCalls } from './descriptors.mjs';
import { ioCalls, readyBytes, write } from './io.mjs';
import { pathCalls } from './paths.mjs';
import { phases } from './phases.mjs';
import { processCalls } from './process.mjs';
import { storageCalls } from './storage.mjs';
import { timeCalls } from './time.mjs';
import { waitingCalls } from './waiting.mjs';

const USAGE = 'usage: host.mjs [--dir HOST::GUEST]... MODULE [ARGS...]';

/**
 * @param {string} message
 * @param {number} status
 * @returns {never}
 */
function fail(message, status) {
  write(2, [Buffer.from(`${message.replace(/\s*\n\s*/g, ' ')}\n`)], undefined);
  process.exit(status);
}

/**
 * @param {number} status
 * @returns {never}
 */
function exit(status) {
  if (status === 0) {
    try {
      write(2, [Buffer.from(phases())], undefined);
    } catch {
      // The guest has closed its standard error.
    }
  }
  process.exit(status);
}

/** @param {string[]} words the command line after the script */
function run(words) {
  const table = new Descriptors();
  while (words[0] === '--dir') {
    const [, host, guest] = /^(.+)::(.+)$/s.exec(words.splice(0, 2)[1] ?? '') ?? fail(USAGE, 2);
    table.preopen(host, guest);
  }
  if (words.length === 0) {
    fail(USAGE, 2);
  }

  const memory = new Memory();
  const calls = {
    ...processCalls(memory, words, { fail, exit }),
    ...timeCalls(memory),
    ...descriptorCalls(memory, table),
    ...ioCalls(memory, table),
    ...storageCalls(memory, table),
    ...pathCalls(memory, table),
    ...waitingCalls(memory, (number, isRead) => readyBytes(table, number, isRead)),
  };
  // Only the calls on sockets are missing.
  runCommand(fs.readFileSync(words[0]), memory, calls, ERRNO.ENOSYS);
}

try {
  run(process.argv.slice(2));
} catch (error) {
  fail(String(error), 1);
}
exit(0);
