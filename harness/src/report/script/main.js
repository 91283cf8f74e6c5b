// Joins the controls, the address and the page. Without this script, the page shows every result as it was written.

import { copyTable } from '#copy';
import { all, blockOf, headingsOf, one, placeOf } from '#dom';
import { figures, labelAsUnchanged, refigureCells, refigureHeat } from '#figures';
import { filterCharts, filterTable } from '#filter';
import { goTo, updateLinks } from '#links';
import { catchUp, putOff } from '#pending';
import { saveChart } from '#save';
import { watchWidth } from '#scroll';
import { drawSelection } from '#selection';
import { sortTable } from '#sort';
import { addressOf, controls, hasOtherFigures, readAddress, readControls, sectionInAddress } from '#view';

const tables = all(document, 'table', HTMLTableElement);
const cells = one(document, '[data-id=cells]', HTMLTableElement);
let view = readAddress();

/** @param {HTMLTableElement} table */
function showTable(table) {
  const isRefigured = figures !== null && table === cells;
  if (isRefigured) {
    refigureCells(table, view);
  } else if (table.classList.contains('heat')) {
    refigureHeat(table, view.against);
  } else if (!table.closest('.first')) {
    labelAsUnchanged(table, view);
  }
  if (!table.closest('.first')) {
    filterTable(table, view);
  }
  const byNewFigures = isRefigured && hasOtherFigures(view) ? placeOf(table, 'slowdown') + 1 : 0;
  // Rows in the order of a column that a filter has hidden would seem to have none.
  const chosen = view.sort.get(table.dataset.id ?? '');
  sortTable(table, chosen && !headingsOf(table)[Math.abs(chosen) - 1]?.hidden ? chosen : byNewFigures);
}

/** Shows the table under the controls and the charts at once, and the other tables in the frames that follow. */
function show() {
  showTable(cells);
  filterCharts(view);
  drawSelection(cells, view);
  updateLinks(view);
  putOff(tables.filter((table) => table !== cells).map((table) => () => showTable(table)));
}

/** @param {Element} source The control that changed the view. */
function showAndRemember(source) {
  show();
  history.replaceState(null, '', addressOf(view, source.closest('section')?.id ?? ''));
}

function followAddress() {
  view = readAddress();
  show();
  goTo(sectionInAddress() ?? '');
}

controls.addEventListener('change', ({ target }) => {
  // A family and a test are two ways to choose the tests.
  if (target instanceof HTMLSelectElement && target.name !== 'against') {
    all(controls, 'select:not([name=against])', HTMLSelectElement).filter((it) => it !== target).forEach((it) => (it.value = ''));
  }
  view = readControls(view.sort);
  showAndRemember(controls);
});

controls.addEventListener('reset', () => {
  view = { runtime: [], variant: [], family: '', test: '', against: '', sort: new Map() };
  showAndRemember(controls);
});

for (const table of tables) {
  for (const heading of headingsOf(table)) {
    heading.addEventListener('click', () => {
      const direction = heading.getAttribute('aria-sort') === 'ascending' ? -1 : 1;
      view.sort.set(table.dataset.id ?? '', direction * (heading.cellIndex + 1));
      showAndRemember(table);
      catchUp();
    });
  }
  one(blockOf(table), '.copy', HTMLElement).addEventListener('click', () => {
    catchUp();
    copyTable(table, view);
  });
  watchWidth(table);
}

for (const figure of all(document, 'figure', HTMLElement)) {
  all(figure, 'button', HTMLButtonElement).forEach((it) => it.addEventListener('click', () => saveChart(figure, it.value)));
}

addEventListener('hashchange', followAddress);
addEventListener('beforeprint', catchUp);
addEventListener('beforeprint', () => all(document, 'details', HTMLDetailsElement).forEach((it) => (it.open = true)));
document.documentElement.classList.add('scripted');
followAddress();
