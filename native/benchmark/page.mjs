// The guest of a JavaScript benchmark in a browser. It runs on the page's own thread, where packages expect to be.
// The relay serves the bundled benchmark under `site`.
import * as relay from '../browser/relay.mjs';
import { Guest } from './guest.mjs';

const SITE = new URL('../site/', import.meta.url);
/** The browser's other threads finish with a request in this time, and would otherwise do so within a timed batch. */
const SETTLING_MILLIS = 1;

/**
 * @param {string} what
 * @param {string} [body]
 */
async function ask(what, body) {
  return (await fetch(`../${what}`, { method: 'POST', body })).text();
}

/** @param {string} replies */
async function exchange(replies) {
  const command = await ask('exchange', replies);
  await new Promise((resolve) => setTimeout(resolve, SETTLING_MILLIS));
  return command;
}

if (!crossOriginIsolated) {
  relay.fail('the page is not isolated across origins, so its clock is coarse', 1);
}
/** @type {import('../bundler/site.mjs').SiteIndex} */
const { scripts, lines } = JSON.parse(await ask('site/index.json'));
// The bundle takes each script's own address from these elements, which are no part of the page and so load nothing.
const elementOf = (/** @type {string} */ script) =>
  Object.assign(document.createElement('script'), { src: new URL(script, SITE).href });
Object.assign(globalThis, { wasmgaugeScripts: scripts.map(elementOf) });

const guest = new Guest(JSON.parse(await ask('job')), {
  importBenchmark: () => import(new URL('benchmark.mjs', SITE).href),
  rest: async () => void (await ask('rest')),
  exchange,
  locator: { ofFrame: (address, line) => lines[address.slice(SITE.href.length)]?.[line] },
  knowsWhenIdle: false,
  onFailure(abandon) {
    addEventListener('error', (event) => abandon(event.error ?? event.message));
    addEventListener('unhandledrejection', (event) => abandon(event.reason));
  },
});
await ask('err', await guest.serve());
await ask('exit', '0');
