// Joins the controls, the address and the page. Without this script, the page shows every result as it was written.

import { copyTable } from '#copy';
import { all, blockOf, headingsOf, one, placeOf } from '#dom';
import { figures, labelAsUnchanged, refigureCells, refigureHeat } from '#figures';
import { filterCharts, filterTable } from '#filter';
import { catchUp, putOff } from '#pending';
import { saveChart } from '#save';
import { drawSelection } from '#selection';
import { sortTable } from '#sort';
import { addressOf, controls, hasOtherFigures, readAddress, readControls, sectionInAddress } from '#view';

const tables = all(document, 'table', HTMLTableElement);
const cells = one(document, '[data-id=cells]', HTMLTableElement);
const links = all(document, 'a[href^="#"]', HTMLAnchorElement).map((link) => ({ link, section: link.hash.slice(1) }));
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
  sortTable(table, view.sort.get(table.dataset.id ?? '') ?? byNewFigures);
}

/** Shows the table under the controls and the charts at once, and the other tables in the frames that follow. */
function show() {
  showTable(cells);
  filterCharts(view);
  drawSelection(cells, view);
  links.forEach(({ link, section }) => link.setAttribute('href', addressOf(view, section)));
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
  catchUp();
  document.getElementById(sectionInAddress() ?? '')?.scrollIntoView();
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
    copyTable(table);
  });
  const tellHeight = () => blockOf(table).style.setProperty('--headings', `${table.rows[0].offsetHeight}px`);
  one(blockOf(table), '.scroll', HTMLElement).addEventListener('focusin', tellHeight);
}

for (const figure of all(document, 'figure', HTMLElement)) {
  all(figure, 'button', HTMLButtonElement).forEach((it) => it.addEventListener('click', () => saveChart(figure, it.value)));
}

addEventListener('hashchange', followAddress);
addEventListener('beforeprint', catchUp);
addEventListener('beforeprint', () => all(document, 'details', HTMLDetailsElement).forEach((it) => (it.open = true)));
document.documentElement.classList.add('scripted');
followAddress();
