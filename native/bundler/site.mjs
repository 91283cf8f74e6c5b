// Writes the folder that a browser is served: the bundled benchmark, and the files that its scripts ask for.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/**
 * @typedef {object} SiteIndex
 * @property {string[]} scripts the address of each script that asks for its own
 * @property {Record<string, Record<number, string>>} lines for each line of each part of the bundle that comes from the
 *   user's own files, that `FILE:LINE`
 */

/**
 * @param {string} segment of a source map, in its variable-length code
 * @returns {number[]}
 */
function numbersIn(segment) {
  const numbers = [];
  let [number, shift] = [0, 0];
  for (const digit of [...segment].map((letter) => BASE64.indexOf(letter))) {
    [number, shift] = [number + ((digit & 31) << shift), shift + 5];
    if (digit < 32) {
      numbers.push(number & 1 ? -(number >>> 1) : number >>> 1);
      [number, shift] = [0, 0];
    }
  }
  return numbers;
}

/**
 * @param {import('esbuild').OutputFile} map a source map
 * @param {string} folder the user's
 * @returns {Record<number, string>} the place that each line of a bundle ends in
 */
function linesOf(map, folder) {
  /** @type {{ sources: string[], mappings: string }} */
  const { sources, mappings } = JSON.parse(map.text);
  const files = sources.map((source) => path.resolve(path.dirname(map.path), decodeURI(source)));
  const names = files.map((file) => !file.includes('/node_modules/') && fs.existsSync(file) && path.relative(folder, file));
  /** @type {Record<number, string>} */
  const lines = {};
  let [source, line] = [0, 1];
  mappings.split(';').forEach((segments, place) => {
    for (const [, toSource = 0, toLine = 0] of segments.split(',').filter(Boolean).map(numbersIn)) {
      [source, line] = [source + toSource, line + toLine];
    }
    if (segments && names[source]) {
      lines[place + 1] = `${names[source]}:${line}`;
    }
  });
  return lines;
}

/**
 * Each `import()` becomes a part of its own, so that a page loads only its variant. A file keeps its whole path under
 * `files`, so that two builds of one package cannot be mixed up.
 * @param {import('./build.mjs').Bundler} bundler
 * @param {string} benchmark
 * @param {string} site an empty folder
 * @returns {Promise<string[]>} the files that went into it
 */
export async function writeSite(bundler, benchmark, site) {
  const { outputs, files, plugin } = await bundler.build(
    {
      entryPoints: { benchmark },
      splitting: true,
      chunkNames: 'part-[hash]',
      outdir: site,
      outExtension: { '.js': '.mjs' },
      sourcemap: 'external',
      sourcesContent: false,
    },
    { isForPage: true },
  );
  /** @type {SiteIndex} */
  const index = { scripts: plugin.scripts.map((file) => `files${pathToFileURL(file).pathname}`), lines: {} };
  for (const output of outputs) {
    if (output.path.endsWith('.map')) {
      index.lines[path.basename(output.path, '.map')] = linesOf(output, bundler.folder);
    } else {
      fs.writeFileSync(output.path, output.contents);
    }
  }
  for (const asset of plugin.assets) {
    const link = path.join(site, 'files', asset);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    fs.symlinkSync(asset, link);
  }
  fs.writeFileSync(path.join(site, 'index.json'), JSON.stringify(index));
  return files;
}
