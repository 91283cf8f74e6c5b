// Sorts a table by the column whose heading is clicked, and opens every table for printing.

/**
 * @param {HTMLTableCellElement} a
 * @param {HTMLTableCellElement} b
 * @param {number} direction 1 or -1
 * @returns {number}
 */
function compareEntries(a, b, direction) {
  const [first, second] = [a.dataset.number, b.dataset.number];
  if (first !== undefined && second !== undefined) {
    return direction * (Number(first) - Number(second));
  }
  // An entry without a figure goes last in either direction.
  const missing = Number(first === undefined) - Number(second === undefined);
  return missing || direction * (a.textContent ?? '').localeCompare(b.textContent ?? '', 'en', { numeric: true });
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 */
function sortBy(table, heading) {
  const direction = heading.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
  table.querySelector('[aria-sort]')?.removeAttribute('aria-sort');
  heading.setAttribute('aria-sort', direction === 1 ? 'ascending' : 'descending');
  const column = heading.cellIndex;
  const rows = [...table.tBodies[0].rows].sort((a, b) => compareEntries(a.cells[column], b.cells[column], direction));
  table.tBodies[0].append(...rows);
}

for (const table of document.querySelectorAll('table')) {
  for (const heading of table.classList.contains('sortable') ? table.rows[0].cells : []) {
    heading.addEventListener('click', () => sortBy(table, heading));
  }
}

addEventListener('beforeprint', () => document.querySelectorAll('details').forEach((part) => part.setAttribute('open', '')));
