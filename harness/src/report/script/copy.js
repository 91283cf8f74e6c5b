// Copies what a table shows, for a spreadsheet.

import { announce, blockOf, headingsOf, one, rowsOf } from '#dom';
/** @import { View } from '#view' */

/**
 * A spreadsheet would run text that starts like a formula, and take a leading quote for the start of a long field.
 * @param {string} words
 */
function asField(words) {
  const isNumber = /^[+-]?[\d.]+%?$/.test(words);
  const line = words.replace(/\s/g, ' ');
  return !isNumber && /^[=+\-@"]/.test(line) ? `'${line}` : line;
}

/**
 * The lines under a copy, which say what its figures are. The title names any chosen tests, and any other base.
 * @param {HTMLTableElement} table
 * @param {View} view
 * @returns {string[]}
 */
function provenance(table, view) {
  const title = one(blockOf(table), 'h3', HTMLElement).textContent ?? '';
  const chosen = table.closest('.first') ? [] : [...view.runtime, ...view.variant];
  const reference = document.querySelector('[name=against] option')?.textContent;
  const base = reference && !title.includes(', against ') ? ` Slowdowns are against ${reference}.` : '';
  const run = one(document, 'main', HTMLElement).dataset.source;
  return [`${title}${chosen.length ? `; only ${chosen.join(', ')}` : ''}.${base}`, `From wasmgauge's run of ${run}`];
}

/**
 * Times and sizes come bare, since the units that the page shows differ from row to row.
 * @param {HTMLTableElement} table
 * @param {View} view
 */
function asTabbedText(table, view) {
  const headings = headingsOf(table).filter((heading) => !heading.hidden);
  const names = headings.map(({ textContent, dataset }) => textContent + (dataset.unit ? ` (${dataset.unit})` : ''));
  const rows = rowsOf(table).filter((row) => !row.hidden).map((row) => headings.map((heading) => {
    const entry = row.cells[heading.cellIndex];
    return (heading.dataset.unit && entry.dataset.number) || (entry.textContent ?? '');
  }));
  return [names, ...rows, [], ...provenance(table, view).map((line) => [line])].map((fields) => `${fields.map(asField).join('\t')}\n`).join('');
}

/**
 * @param {HTMLTableElement} table
 * @param {View} view
 */
export async function copyTable(table, view) {
  try {
    await navigator.clipboard.writeText(asTabbedText(table, view));
    announce('Copied. Paste it into a spreadsheet.');
  } catch {
    getSelection()?.selectAllChildren(table);
    announce('This page may not use the clipboard. The table is selected: copy it with your keyboard.');
  }
}
