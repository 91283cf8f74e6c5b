// Hides the rows, columns and charts that the reader has not selected.

import { all, blockOf, headingsOf, one, rowsOf } from '#dom';
import { controls } from '#view';
/** @import { View } from '#view' */

const familyOfTest = new Map(
  all(controls, 'optgroup option', HTMLOptionElement).map((it) => [it.value, it.closest('optgroup')?.label ?? '']),
);

/**
 * Whatever is about no runtime passes any choice of runtimes, and so on.
 * @param {HTMLElement} element
 * @param {View} view
 */
function isSelected({ dataset }, view) {
  /** @type {[string | undefined, string[]][]} */
  const facets = [
    [dataset.runtime, view.runtime],
    [dataset.variant, view.variant],
    [dataset.family ?? familyOfTest.get(dataset.test ?? ''), [familyOfTest.get(view.test) ?? view.family].filter(Boolean)],
    [dataset.test, [view.test].filter(Boolean)],
  ];
  return facets.every(([own, chosen]) => !own || !chosen.length || own.split('\n').some((it) => chosen.includes(it)));
}

/**
 * @param {HTMLTableElement} table
 * @param {number} place
 * @param {boolean} isShown
 */
export function showColumn(table, place, isShown) {
  if (table.rows[0].cells[place].hidden === isShown) {
    for (const row of table.rows) {
      row.cells[place].hidden = !isShown;
    }
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {View} view
 */
export function filterTable(table, view) {
  const rows = rowsOf(table);
  rows.forEach((row) => row.toggleAttribute('hidden', !isSelected(row, view)));
  const chosen = headingsOf(table).filter(({ dataset }) => dataset.runtime ?? dataset.family);
  chosen.forEach((heading) => showColumn(table, heading.cellIndex, isSelected(heading, view)));

  const hasNoColumn = chosen.length > 0 && chosen.every((heading) => heading.hidden);
  const isEmpty = rows.every((row) => row.hidden);
  blockOf(table).hidden = hasNoColumn;
  one(blockOf(table), '.nothing', HTMLElement).hidden = !isEmpty;
}

/** @param {View} view */
export function filterCharts(view) {
  for (const figure of all(document, 'section:not(.first) figure', HTMLElement)) {
    figure.hidden = !isSelected(figure, view);
  }
}
