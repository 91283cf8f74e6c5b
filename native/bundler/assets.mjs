// Finds the files that a script asks for while it runs, and that no bundler sees.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import process from 'node:process';

/** The end of a string that names what wasm-bindgen, Emscripten or jco put beside their glue. */
const END_OF_ASSET = /\.(?:wasm|data|mem)(?=["'`])/g;
const ADDRESS_OF_ASSET = /new URL\(\s*["'`]([^"'`\n]{1,400})["'`]\s*,\s*import\.meta\.url/g;
const LONGEST_NAME = 400;
/** A package is searched to this depth, and without the folders of its tools. */
const MOST_LEVELS = 4;
const FOLDER_OF_TOOLS = /^(?:\..*|node_modules|target)$/;

/** @param {string} file */
function isFile(file) {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/**
 * @param {string} name
 * @param {string} folder
 * @returns {string | undefined} the file of another package that `name` stands for, as in `require.resolve`
 */
function inOtherPackage(name, folder) {
  try {
    return createRequire(path.join(folder, 'script.js')).resolve(name);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} name a file's, with no folder
 * @param {string} folder
 * @returns {string | undefined} the uppermost file of that name in the package that holds `folder`
 */
function inOwnPackage(name, folder) {
  let root = folder;
  while (!isFile(path.join(root, 'package.json'))) {
    if (root === path.dirname(root)) {
      return undefined;
    }
    root = path.dirname(root);
  }
  for (let [level, folders] = [0, [root]]; level < MOST_LEVELS; level++) {
    const found = folders.map((it) => path.join(it, name)).find(isFile);
    if (found) {
      return found;
    }
    folders = folders.flatMap((outer) => {
      const inner = fs.readdirSync(outer, { withFileTypes: true }).filter((it) => it.isDirectory());
      return inner.filter((it) => !FOLDER_OF_TOOLS.test(it.name)).map((it) => path.join(outer, it.name)).sort();
    });
  }
  return undefined;
}

/**
 * A name is taken from the script's folder. A module that is not there is looked for where else a script can have it from.
 * @param {string} name
 * @param {string} folder the script's
 */
function locate(name, folder) {
  const beside = path.join(folder, name);
  if (isFile(beside) || !/[^/]\.wasm$/.test(name)) {
    return isFile(beside) ? beside : undefined;
  }
  const fromUsersFolder = path.resolve(process.cwd(), name);
  return isFile(fromUsersFolder) ? fromUsersFolder : (inOtherPackage(name, folder) ?? inOwnPackage(path.basename(name), folder));
}

/**
 * @param {string} text a script
 * @param {string} folder where that lies
 * @param {Set<string>} found
 * @returns {Set<string>} the files that it names and that exist, and those that the workers among them name
 */
export function assetsNamedIn(text, folder, found = new Set()) {
  const quoted = [...text.matchAll(END_OF_ASSET)].map(({ index, 0: extension }) => {
    const before = text.slice(Math.max(0, index - LONGEST_NAME), index);
    return before.slice(Math.max(...[...'"\'`}'].map((mark) => before.lastIndexOf(mark))) + 1) + extension;
  });
  const names = new Set([...quoted, ...[...text.matchAll(ADDRESS_OF_ASSET)].map((it) => it[1])]);
  for (const file of [...names].flatMap((name) => locate(name, folder) ?? [])) {
    const isNewScript = !found.has(file) && /\.[cm]?js$/.test(file);
    found.add(file);
    if (isNewScript) {
      assetsNamedIn(fs.readFileSync(file, 'utf8'), path.dirname(file), found);
    }
  }
  return found;
}
