// Puts a table's rows in the order of a column.

import { headingsOf, rowsOf } from '#dom';

const collator = new Intl.Collator('en', { numeric: true });
/** @type {WeakMap<HTMLTableElement, HTMLTableRowElement[]>} */
const firstOrders = new WeakMap();

/**
 * @param {HTMLTableCellElement} entry
 * @returns {{ kind: number, number: number, words: string }} Numbers come first, then words, then nothing.
 */
function keyOf(entry) {
  const words = entry.textContent ?? '';
  const number = words ? Number(entry.dataset.number ?? words) : NaN;
  return { kind: words ? Number(Number.isNaN(number)) : 2, number, words };
}

/**
 * @param {HTMLTableElement} table
 * @param {number} column Counted from 1, and negative for a falling order. Any other number restores the first order.
 */
export function sortTable(table, column) {
  const [place, direction] = [Math.abs(column) - 1, Math.sign(column)];
  const headings = headingsOf(table);
  headings.forEach((heading) => heading.removeAttribute('aria-sort'));
  const present = rowsOf(table);
  firstOrders.set(table, firstOrders.get(table) ?? present);
  let rows = firstOrders.get(table) ?? present;
  if (place in headings) {
    headings[place].setAttribute('aria-sort', direction > 0 ? 'ascending' : 'descending');
    const keyed = rows.map((row) => ({ row, ...keyOf(row.cells[place]) }));
    keyed.sort((a, b) => a.kind - b.kind || direction * (a.kind ? collator.compare(a.words, b.words) : a.number - b.number));
    rows = keyed.map(({ row }) => row);
  }
  if (rows.some((row, at) => row !== present[at])) {
    table.tBodies[0].append(...rows);
  }
}
