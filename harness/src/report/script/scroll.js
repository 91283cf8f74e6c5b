// Keeps a table that is wider than the screen readable: its rows' names stay, and a hint tells of the other columns.

import { blockOf, one } from '#dom';

/** @param {HTMLTableElement} table */
export function watchWidth(table) {
  const block = blockOf(table);
  const [box, hint] = [one(block, '.scroll', HTMLElement), one(block, '.more', HTMLElement)];
  const overflows = () => box.scrollWidth > box.clientWidth + 1;

  function fit() {
    block.classList.remove('stacked');
    block.classList.toggle('stacked', overflows());
    block.classList.toggle('overflowing', overflows());
    hint.hidden = !overflows();
    block.style.setProperty('--headings', `${table.rows[0].offsetHeight}px`);
    block.style.setProperty('--names', `${table.rows[0].cells[0].offsetWidth}px`);
  }

  // Stacking resizes the table, which an observer must not do to what it observes before the next frame.
  const observer = new ResizeObserver(() => requestAnimationFrame(fit));
  [box, table].forEach((element) => observer.observe(element));
  box.addEventListener('focusin', ({ target }) => {
    // A browser does not scroll to what is partly in view, or to what only the names cover.
    if (target instanceof HTMLElement && target !== box && target.matches(':focus-visible')) {
      target.closest('th')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    }
  });
}
