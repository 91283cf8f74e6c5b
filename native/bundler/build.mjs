// One run of esbuild, which a file that cannot be bundled does not stop.
import path from 'node:path';

import { AsPublished } from './plugin.mjs';

/** Each try finds all broken files that sound ones import, so few are needed. */
const MOST_TRIES = 8;

/**
 * @typedef {object} Built
 * @property {import('esbuild').OutputFile[]} outputs
 * @property {import('esbuild').Metafile['inputs']} inputs by their paths from the user's folder
 * @property {string[]} files every file that went into it, or that it asks for
 * @property {AsPublished} plugin
 */

export class Bundler {
  /**
   * @param {typeof import('esbuild')} esbuild
   * @param {string} folder the one that the user ran wasmgauge in
   */
  constructor(esbuild, folder) {
    this.esbuild = esbuild;
    this.folder = folder;
  }

  /**
   * @param {import('esbuild').BuildOptions} options
   * @param {{ isForPage: boolean }} purpose
   * @returns {Promise<Built>}
   */
  async build(options, purpose) {
    const plugin = new AsPublished(purpose);
    for (let tries = 1; ; tries++) {
      try {
        const { outputFiles, metafile } = await this.esbuild.build({
          absWorkingDir: this.folder,
          bundle: true,
          format: 'esm',
          define: { 'process.env.NODE_ENV': '"production"' },
          logLevel: 'silent',
          plugins: [{ name: plugin.name, setup: plugin.setup }],
          ...options,
          metafile: true,
          write: false,
        });
        const files = [...Object.keys(metafile.inputs).map((name) => path.resolve(this.folder, name)), ...plugin.assets];
        return { outputs: outputFiles, inputs: metafile.inputs, files, plugin };
      } catch (failure) {
        const { errors = [] } = /** @type {Partial<import('esbuild').BuildFailure>} */ (failure);
        const before = plugin.broken.size;
        for (const { location, text } of [...errors].reverse()) {
          if (location) {
            plugin.broken.set(path.resolve(this.folder, location.file), `${text} (${location.file}:${location.line})`);
          }
        }
        if (plugin.broken.size === before || tries === MOST_TRIES) {
          throw errors.length > 0 ? new Error(errors[0].text) : failure;
        }
      }
    }
  }
}
