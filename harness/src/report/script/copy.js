// Copies what a table shows, for a spreadsheet.

import { announce, headingsOf, rowsOf } from '#dom';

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
 * Times and sizes come bare, since the units that the page shows differ from row to row.
 * @param {HTMLTableElement} table
 */
function asTabbedText(table) {
  const headings = headingsOf(table).filter((heading) => !heading.hidden);
  const names = headings.map(({ textContent, dataset }) => textContent + (dataset.unit ? ` (${dataset.unit})` : ''));
  const rows = rowsOf(table).filter((row) => !row.hidden).map((row) => headings.map((heading) => {
    const entry = row.cells[heading.cellIndex];
    return (heading.dataset.unit && entry.dataset.number) || (entry.textContent ?? '');
  }));
  return [names, ...rows].map((fields) => `${fields.map(asField).join('\t')}\n`).join('');
}

/** @param {HTMLTableElement} table */
export async function copyTable(table) {
  try {
    await navigator.clipboard.writeText(asTabbedText(table));
    announce('Copied. Paste it into a spreadsheet.');
  } catch {
    getSelection()?.selectAllChildren(table);
    announce('This page may not use the clipboard. The table is selected: copy it with your keyboard.');
  }
}
