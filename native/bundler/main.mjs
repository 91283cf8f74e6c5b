// Bundles a JavaScript benchmark, to learn what each variant ships, and for browsers to run.
// Its argument is a file with its job. It writes its findings to `findings.json` in the job's `out` folder.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import process from 'node:process';

import { assetsNamedIn } from './assets.mjs';
import { Bundler } from './build.mjs';
import { writeSite } from './site.mjs';

/**
 * @typedef {object} Job
 * @property {string} file the benchmark
 * @property {string} folder the one that the user ran wasmgauge in
 * @property {{ name: string, text: string }[]} variants each with the text of its function
 * @property {string} library esbuild's JavaScript
 * @property {string} program esbuild's program
 * @property {string} out an empty folder
 * @property {boolean} needsSite
 */

/** @type {Job} */
const job = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
process.chdir(job.folder);
process.env.ESBUILD_BINARY_PATH = job.program;
/** @type {typeof import('esbuild')} */
const esbuild = createRequire(import.meta.url)(job.library);
const bundler = new Bundler(esbuild, job.folder);
const home = path.dirname(job.file);

/** @param {string} word which may be a keyword */
function canBeName(word) {
  try {
    return Boolean(new Function(word, '"use strict"'));
  } catch {
    return false;
  }
}

/**
 * Whether a script uses a name that is neither its own nor the engine's. esbuild replaces only such a name.
 * @param {string} script
 */
async function usesOuterName(script) {
  const words = new Set(script.match(/[\p{ID_Start}$_][\p{ID_Continue}$]*/gu));
  const names = [...words].filter((word) => !(word in globalThis) && word !== 'require' && canBeName(word));
  const define = Object.fromEntries(names.map((name) => [name, 'wasmgaugeOuterName']));
  return (await esbuild.transform(script, { define })).code.includes('wasmgaugeOuterName');
}

/**
 * What a variant ships is its function with all that this imports, minified, and the files that those ask for.
 * @param {string} text the function
 * @param {number} number
 */
async function bundleVariant(text, number) {
  // The text of a method is no expression by itself.
  const isExpression = await esbuild.transform(`(${text})`).then(Boolean, () => false);
  const contents = `export default ${isExpression ? text : `{ ${text} }`}`;
  const stdin = { contents, resolveDir: home, sourcefile: 'variant.mjs' };
  const { outputs, inputs, files, plugin } = await bundler.build({ stdin, minify: true }, { isForPage: false });
  const bundle = path.join(job.out, `variant-${number}.mjs`);
  fs.writeFileSync(bundle, outputs[0].contents);

  const { imports } = inputs[path.relative(job.folder, path.join(home, stdin.sourcefile))];
  const assets = new Set([...assetsNamedIn(text, home), ...plugin.assets]);
  const loadsSomething = assets.size + imports.length > 0;
  const isSelfContained = !(await usesOuterName(contents));
  const hasItsCode = loadsSomething ? assets.size > 0 || imports.some((it) => !it.external) : isSelfContained;
  const shipped = hasItsCode && plugin.broken.size === 0 ? [bundle, ...assets] : [];
  return { imports, loadsSomething, isSelfContained, shipped, files: [...files, ...assets], errors: [...plugin.broken.values()] };
}

async function examine() {
  const whole = await bundler.build({ entryPoints: [job.file], platform: 'node' }, { isForPage: false });
  const variants = await Promise.all(job.variants.map(({ text }, number) => bundleVariant(text, number)));

  // Nothing tells which variant an import belongs to that is written outside their functions.
  const unclaimed = (whole.inputs[path.relative(job.folder, job.file)]?.imports ?? []).filter((it) => !it.external);
  for (const claimed of variants.flatMap((variant) => variant.imports)) {
    const place = unclaimed.findIndex((it) => it.kind === claimed.kind && it.original === claimed.original);
    unclaimed.splice(place, place < 0 ? 0 : 1);
  }
  const hasHelper = unclaimed.some((it) => it.kind === 'dynamic-import');
  const site = path.join(job.out, 'site');
  fs.mkdirSync(site);
  const ofSite = job.needsSite ? await writeSite(bundler, job.file, site) : [];

  const files = new Set([...whole.files, ...variants.flatMap((variant) => variant.files), ...ofSite]);
  return {
    files: [...files].filter((file) => fs.existsSync(file)).sort(),
    errors: [...whole.plugin.broken.values()],
    variants: variants.map(({ shipped, loadsSomething, isSelfContained, errors }) => ({
      shipped: hasHelper && !isSelfContained ? [] : shipped,
      isLoadedEarly: !loadsSomething && !isSelfContained && unclaimed.some((it) => it.kind !== 'dynamic-import'),
      errors,
    })),
  };
}

try {
  fs.writeFileSync(path.join(job.out, 'findings.json'), JSON.stringify(await examine()));
  process.exit(0);
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
