// Teaches esbuild what published glue expects of a bundler, so that no package needs an edit.
import fs from 'node:fs';
import path from 'node:path';

import { assetsNamedIn } from './assets.mjs';

/** The ways in which a script asks for its own address. The first is a module's, and the second a classic script's. */
const OWN_ADDRESS = /\bimport\.meta\.url\b|\b(?:(?:globalThis|window|self)\.)?document\??\.currentScript\b/g;
/** Marks a request of our own to esbuild's resolver. */
const OWN_REQUEST = 'own request';

/**
 * JavaScript that does what `import * as wasm from './x.wasm'` stands for, as in wasm-pack's `bundler` target.
 * @param {string} file
 * @param {string} address an expression for where to fetch it
 */
function instantiating(file, address) {
  const module = new WebAssembly.Module(fs.readFileSync(file));
  const sources = [...new Set(WebAssembly.Module.imports(module).map((it) => JSON.stringify(it.module)))];
  const names = WebAssembly.Module.exports(module).map((it) => JSON.stringify(it.name));
  const imports = sources.map((source, number) => `${source}: from${number}`);
  return [
    ...sources.map((source, number) => `import * as from${number} from ${source};`),
    `const { exports } = (await WebAssembly.instantiateStreaming(fetch(${address}), { ${imports} })).instance;`,
    ...names.map((name, number) => `const part${number} = exports[${name}]; export { part${number} as ${name} };`),
  ].join('\n');
}

/** @param {string} message */
function throwing(message) {
  return { contents: `throw new Error(${JSON.stringify(message)});`, loader: /** @type {const} */ ('js') };
}

/** The plug-in for one build, and what it has learned. */
export class AsPublished {
  name = 'as-published';
  /** @type {Set<string>} The files that scripts ask for while they run. */
  assets = new Set();
  /** @type {string[]} The files that need to know their own address in the page. */
  scripts = [];
  /** @type {Map<string, string>} Why a file cannot be bundled. It then costs only the variants that import it. */
  broken = new Map();

  /** @param {{ isForPage: boolean }} options whether the bundle will run, or is only looked at */
  constructor({ isForPage }) {
    this.isForPage = isForPage;
  }

  /** @param {string} file */
  #scriptOf(file) {
    const place = this.scripts.includes(file) ? this.scripts.indexOf(file) : this.scripts.push(file) - 1;
    return `wasmgaugeScripts[${place}]`;
  }

  /** @param {import('esbuild').PluginBuild} build */
  setup = (build) => {
    build.onResolve({ filter: /^/ }, (request) => this.#resolve(build, request));
    build.onLoad({ filter: /^/, namespace: 'missing' }, (it) => throwing(`cannot find ${it.path} for a browser`));
    // A part of a split bundle would have only the default export of a CommonJS file. A `then` can hand over all of them.
    build.onLoad({ filter: /^/, namespace: 'lazy' }, ({ pluginData: { path, resolveDir } }) => ({
      contents: `import * as all from ${JSON.stringify(path)}; export const then = (resolve) => resolve(all);`,
      resolveDir,
    }));
    build.onLoad({ filter: /^/, namespace: 'file' }, (it) => this.#load(it.path));
  };

  /**
   * Glue for several platforms imports Node's modules in branches that a browser never takes. So an import that cannot be
   * found fails only when it runs.
   * @param {import('esbuild').PluginBuild} build
   * @param {import('esbuild').OnResolveArgs} request
   * @returns {Promise<import('esbuild').OnResolveResult | undefined>}
   */
  async #resolve(build, { path, kind, importer, resolveDir, pluginData }) {
    if (pluginData === OWN_REQUEST || kind === 'entry-point') {
      return undefined;
    }
    const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: OWN_REQUEST });
    if (found.errors.length > 0) {
      return this.isForPage ? { path, namespace: 'missing' } : { path, external: true };
    }
    // With this extension, the default export of a CommonJS file is what it is on Node.
    const lazy = { path: `${found.path}.mjs`, namespace: 'lazy', pluginData: { path, resolveDir } };
    return this.isForPage && kind === 'dynamic-import' && !found.external ? lazy : undefined;
  }

  /**
   * @param {string} file
   * @returns {import('esbuild').OnLoadResult | undefined}
   */
  #load(file) {
    const why = this.broken.get(file);
    if (why !== undefined) {
      return throwing(why);
    }
    if (file.endsWith('.wasm')) {
      this.assets.add(file);
      const address = this.isForPage ? `${this.#scriptOf(file)}.src` : JSON.stringify(path.basename(file));
      try {
        return { contents: instantiating(file, address), loader: 'js' };
      } catch (error) {
        return throwing(`${path.basename(file)}: ${error}`);
      }
    }
    // A file that a package's `browser` field turns off has no path on the disk.
    if (!/\.[cm]?[jt]sx?$/.test(file) || !fs.existsSync(file)) {
      return undefined;
    }
    const text = fs.readFileSync(file, 'utf8');
    assetsNamedIn(text, path.dirname(file), this.assets);
    const own = (/** @type {string} */ words) => this.#scriptOf(file) + (words.startsWith('import') ? '.src' : '');
    return this.isForPage ? { contents: text.replace(OWN_ADDRESS, own), loader: 'default' } : undefined;
  }
}
