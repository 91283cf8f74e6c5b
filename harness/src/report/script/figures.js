// Shows the figures of other tests, or against another cell. All of them come with the page, from `controls.rs`.

import { blockOf, headingsOf, one, placeOf, rowsOf } from '#dom';
import { showColumn } from '#filter';
import { hasOtherFigures, nameOfBase, nameOfTests } from '#view';
/** @import { View } from '#view' */

/** @typedef {{ value: number, interval?: [number, number] }} Estimate */
/**
 * @typedef {object} Figures
 * @property {string[]} cells
 * @property {string[]} scopes
 * @property {Record<string, (number | null)[]>} bases
 * @property {string} extent
 * @property {number} parts
 * @property {number[]} shades
 */

/** @type {Figures | null} */
export const figures = JSON.parse(document.getElementById('figures')?.textContent ?? 'null');
/** @param {string[]} names */
const placesOf = (names = []) => new Map(names.map((name, place) => [name, place]));
const [cellPlaces, scopePlaces] = [placesOf(figures?.cells), placesOf(figures?.scopes)];
/** The columns of the table of cells that hold for any selection. */
const LASTING = ['runtime', 'variant', 'slowdown', '95% interval', 'module', 'status', 'released'];
/** @type {WeakMap<HTMLElement, { words: string, shade: string, number: string | undefined }>} */
const originals = new WeakMap();

/**
 * @param {string | undefined} cell
 * @param {{ test?: string, family?: string }} tests
 * @param {string} base
 * @returns {Estimate | undefined}
 */
export function figureOf(cell, { test, family }, base) {
  const scope = scopePlaces.get(test ? `test ${test}` : family ? `family ${family}` : 'all');
  const place = cellPlaces.get(cell ?? '');
  if (!figures || scope === undefined || place === undefined) {
    return undefined;
  }
  const start = 2 * (scope * cellPlaces.size + place);
  const [value, reach] = figures.bases[base].slice(start, start + 2).map((it) => (it === null ? 0 : Math.exp(it / figures.parts)));
  return value ? { value, interval: reach ? [value / reach, value * reach] : undefined } : undefined;
}

/**
 * With as many digits as in the tables that the page came with.
 * @param {number} value
 */
export const ratio = (value) => value.toFixed(value < 1.1 ? 3 : value < 100 ? 2 : 1);

/**
 * @param {HTMLElement} entry
 * @param {{ words: string, shade?: string, number?: string } | undefined} content Nothing restores the original.
 */
function write(entry, content) {
  if (content && !originals.has(entry)) {
    originals.set(entry, { words: entry.textContent ?? '', shade: entry.className, number: entry.dataset.number });
  }
  const shown = content ?? originals.get(entry);
  if (shown) {
    entry.textContent = shown.words;
    entry.className = shown.shade ?? entry.className;
    if (shown.number !== undefined) {
      entry.dataset.number = shown.number;
    }
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {string} words
 */
function subtitle(table, words) {
  one(blockOf(table), '.scope', HTMLElement).textContent = words;
}

/**
 * @param {HTMLTableElement} table The table of cells.
 * @param {View} view
 */
export function refigureCells(table, view) {
  const isOther = hasOtherFigures(view);
  const [slowdowns, intervals] = [placeOf(table, 'slowdown'), placeOf(table, '95% interval')];
  for (const row of slowdowns < 0 ? [] : rowsOf(table)) {
    const { value, interval } = figureOf(row.dataset.cell, view, view.against) ?? {};
    write(row.cells[slowdowns], isOther ? { words: value ? ratio(value) : '' } : undefined);
    if (intervals >= 0) {
      const range = { words: interval?.map(ratio).join('–') ?? '', number: String(interval ? interval[1] / interval[0] : '') };
      write(row.cells[intervals], isOther ? range : undefined);
    }
  }
  headingsOf(table).forEach((it, place) => showColumn(table, place, !isOther || LASTING.includes(it.textContent ?? '')));
  subtitle(table, isOther ? `, on ${nameOfTests(view, figures?.extent)}${view.against ? `, against ${nameOfBase(view.against)}` : ''}` : '');
}

/**
 * @param {HTMLTableElement} table A heat map.
 * @param {string} base
 */
export function refigureHeat(table, base) {
  if ((table.dataset.base ?? '') === base) {
    return;
  }
  table.dataset.base = base;
  const columns = headingsOf(table).map((heading) => ({ ...heading.dataset }));
  for (const row of rowsOf(table)) {
    const about = { ...row.dataset };
    columns.forEach(({ cell, family }, place) => {
      const figure = (cell ?? family) && figureOf(cell ?? about.cell, family ? { family } : about, base);
      if (figure) {
        const shade = `h${figures?.shades.filter((start) => start <= figure.value).length}`;
        write(row.cells[place], base ? { words: ratio(figure.value), shade } : undefined);
      }
    });
  }
  subtitle(table, base ? `, against ${nameOfBase(base)}` : '');
}

/**
 * Says so where a table's figures do not follow the reader's choice of tests or of a base.
 * @param {HTMLTableElement} table
 * @param {View} view
 */
export function labelAsUnchanged(table, view) {
  const isByTest = placeOf(table, 'test') >= 0;
  const tests = (view.family || view.test) && !isByTest ? ', on all tests' : '';
  const base = view.against && placeOf(table, 'slowdown') >= 0 ? `, against ${nameOfBase('')}` : '';
  subtitle(table, tests + base);
}
