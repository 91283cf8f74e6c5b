// The guest of a JavaScript benchmark on Node, Bun or Deno. Its argument is a file with its job.
// Commands and replies have descriptors of their own, so nothing that a package prints or reads can disturb them.
import fs from 'node:fs';
import path from 'node:path';
import process from 'node:process';
import { setImmediate } from 'node:timers';
import { fileURLToPath, pathToFileURL } from 'node:url';

import { Guest, NOTHING_LEFT } from './guest.mjs';

const [COMMANDS, REPLIES] = [fs.openSync('/dev/fd/3', 'r'), fs.openSync('/dev/fd/4', 'w')];
const OWN_FOLDER = fileURLToPath(new URL('.', import.meta.url));
const MOST_COMMAND_BYTES = 1 << 16;

/** @type {import('./guest.mjs').Job} */
const job = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const command = new Uint8Array(MOST_COMMAND_BYTES);

/**
 * The event loop gets one turn, in which finalizers run. It then stands still, so that no timer of a package takes the core
 * from another guest.
 * @param {string} replies
 */
async function exchange(replies) {
  await new Promise((resolve) => setImmediate(resolve));
  fs.writeFileSync(REPLIES, replies);
  return new TextDecoder().decode(command.subarray(0, fs.readSync(COMMANDS, command)));
}

/** @type {import('./failure.mjs').Locator} */
const locator = {
  ofFrame(address, line) {
    const file = address.startsWith('file:') ? fileURLToPath(address) : address;
    const isUsers = !file.startsWith(OWN_FOLDER) && !file.includes('/node_modules/') && fs.existsSync(file);
    return isUsers ? `${path.relative(job.folder, file)}:${line}` : undefined;
  },

  withoutFrame(error) {
    // Bun tells the place of a syntax error in this way.
    const { position } = /** @type {{ position?: { file: string, line: number } }} */ (error);
    if (position) {
      return this.ofFrame(position.file, position.line);
    }
    // The message of an import that fails quotes what was asked for.
    const wanted = /['"](?:[^'"]*\/)?([^'"/]+)['"]/.exec(error.message)?.[1];
    const asks = (/** @type {string} */ line) => line.includes('import') && line.split(/['"`/]/).includes(wanted ?? '\n');
    const place = fs.readFileSync(job.file, 'utf8').split('\n').findIndex(asks);
    return place < 0 ? undefined : this.ofFrame(job.file, place + 1);
  },
};

/** Glue that is made for the web fetches its module. Bun and Deno can fetch a file, and this lets Node do the same. */
function letFetchReadFiles() {
  const ofEngine = globalThis.fetch;
  globalThis.fetch = async (resource, options) => {
    const address = String(resource instanceof Object && 'url' in resource ? resource.url : resource);
    if (!address.startsWith('file:')) {
      return ofEngine(resource, options);
    }
    const type = address.endsWith('.wasm') ? 'application/wasm' : 'application/octet-stream';
    return new Response(await fs.promises.readFile(new URL(address)), { headers: { 'Content-Type': type } });
  };
}

process.chdir(job.folder);
if (!('Bun' in globalThis || 'Deno' in globalThis)) {
  letFetchReadFiles();
}
// Bun would end while it still compiles a module in the background.
const knowsWhenIdle = !('Bun' in globalThis);
const guest = new Guest(job, {
  importBenchmark: () => import(pathToFileURL(job.file).href),
  exchange,
  locator,
  knowsWhenIdle,
  onFailure(abandon) {
    process.on('uncaughtException', abandon).on('unhandledRejection', abandon);
    if (knowsWhenIdle) {
      process.on('beforeExit', () => setImmediate(() => abandon(NOTHING_LEFT)));
    }
  },
  profiler: () => import('./profile.mjs'),
});
guest.serve().then((phases) => {
  fs.writeFileSync(2, phases);
  process.exit(0);
});
