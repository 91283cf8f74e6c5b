// What the reader has selected, as the controls and the address hold it.

import { all, one } from '#dom';

/**
 * @typedef {object} View
 * @property {string[]} runtime None stands for all.
 * @property {string[]} variant
 * @property {string} family
 * @property {string} test
 * @property {string} against The id of a cell, or nothing for the run's own reference.
 * @property {Map<string, number>} sort By table, the column counted from 1. It is negative for a falling order.
 */

export const controls = one(document, '#controls', HTMLFormElement);

/**
 * @param {Map<string, number>} sort
 * @returns {View}
 */
export function readControls(sort) {
  const values = new FormData(controls);
  const [runtime, variant] = ['runtime', 'variant'].map((name) => values.getAll(name).map(String));
  const [family, test, against] = ['family', 'test', 'against'].map((name) => String(values.get(name) ?? ''));
  return { runtime, variant, family, test, against, sort };
}

/**
 * Sets the controls from the address. A name that the page does not have is left out.
 * @returns {View}
 */
export function readAddress() {
  const values = new URLSearchParams(location.hash.slice(1));
  for (const box of all(controls, 'input', HTMLInputElement)) {
    box.checked = values.getAll(box.name).includes(box.value);
  }
  for (const select of all(controls, 'select', HTMLSelectElement)) {
    select.selectedIndex = Math.max(0, [...select.options].findIndex((it) => it.value === values.get(select.name)));
  }
  const sorts = values.getAll('sort').map((text) => text.split('.'));
  return readControls(new Map(sorts.map(([table, column]) => [table, Number(column)])));
}

/** @returns {string | null} The id of the section that the address points to. */
export function sectionInAddress() {
  return new URLSearchParams(location.hash.slice(1)).get('at');
}

/**
 * @param {View} view
 * @param {string} section
 * @returns {string}
 */
export function addressOf(view, section) {
  const values = new URLSearchParams();
  for (const name of /** @type {const} */ (['runtime', 'variant', 'family', 'test', 'against'])) {
    [view[name]].flat().filter(Boolean).forEach((value) => values.append(name, value));
  }
  view.sort.forEach((column, table) => values.append('sort', `${table}.${column}`));
  return values.toString() ? `#${values}&at=${section}` : `#${section}`;
}

/**
 * Whether the figures are others than those that the page came with.
 * @param {View} view
 */
export const hasOtherFigures = (view) => Boolean(view.family || view.test || view.against);

/** @param {View} view */
export const isFiltered = (view) => hasOtherFigures(view) || view.runtime.length + view.variant.length > 0;

/** @param {string} id */
export function nameOfBase(id) {
  return all(controls, '[name=against] option', HTMLOptionElement).find((option) => option.value === id)?.text ?? '';
}

/**
 * @param {View} view
 * @param {string} extent The tests of the whole run, in words.
 */
export function nameOfTests({ test, family }, extent = 'all tests') {
  const count = all(controls, 'optgroup', HTMLOptGroupElement).find((group) => group.label === family)?.children.length;
  return test ? `the test ${test}` : family ? `the family ${family} (${count} test${count === 1 ? '' : 's'})` : extent;
}
