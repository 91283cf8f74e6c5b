// Draws the cells that the reader has selected, with copies of the parts of a chart that comes with the page.

import { all, one, placeOf, rowsOf } from '#dom';
import { figureOf, figures, ratio } from '#figures';
import { scaleOf } from '#scale';
import { isFiltered, nameOfBase, nameOfTests } from '#view';
/** @import { Estimate } from '#figures' */
/** @import { View } from '#view' */

/** @typedef {Estimate & { label: string, detail: string }} Bar */

const MOST_BARS = 24;
/** As in `chart/drawing.rs`. */
const [MARGIN, ROW] = [22, 32];

/**
 * @param {HTMLTableElement} table The table of cells, filtered and sorted.
 * @param {View} view
 */
export function drawSelection(table, view) {
  const holder = document.getElementById('selection');
  if (holder) {
    const bars = isFiltered(view) ? barsOf(table, view) : [];
    holder.hidden = bars.length === 0;
    one(holder, '.picture', HTMLElement).replaceChildren(...(holder.hidden ? [] : [chartOf(bars, view)]));
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {View} view
 * @returns {Bar[]}
 */
function barsOf(table, view) {
  const places = [placeOf(table, 'runtime'), placeOf(table, 'variant')];
  return rowsOf(table).flatMap((row) => {
    const figure = figureOf(row.dataset.cell, view, view.against);
    const [label, detail] = places.map((place) => row.cells[place]?.textContent ?? '');
    return figure && !row.hidden ? [{ ...figure, label, detail }] : [];
  });
}

/**
 * @param {Element} parent
 * @param {string} selector
 * @param {Record<string, string | number>} attributes
 * @param {string} [words]
 */
function change(parent, selector, attributes, words) {
  const element = parent.matches(selector) ? parent : one(parent, selector, Element);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, String(value)));
  if (words !== undefined) {
    element.textContent = words;
  }
}

/**
 * @template {Node} Kind
 * @param {Kind} node
 */
const copyOf = (node) => /** @type {Kind} */ (node.cloneNode(true));

/**
 * @param {Bar[]} selected
 * @param {View} view
 */
function chartOf(selected, view) {
  const chart = copyOf(one(one(document, '#pattern', HTMLTemplateElement).content, 'svg', SVGSVGElement));
  const bars = selected.slice(0, MOST_BARS);
  const scale = scaleOf(bars);
  const [width, height] = [chart.getAttribute('width'), chart.getAttribute('height')].map(Number);
  /** @param {number} value */
  const x = (value) => Math.round(MARGIN + (width - 2 * MARGIN) * scale.share(value));

  const [row, ticks] = [one(chart, '.row', SVGGElement), all(chart, '.tick', SVGGElement)];
  /** @param {Element} part */
  const yOf = (part) => Number(part.getAttribute('transform')?.match(/ (\d+)\)/)?.[1]);
  const [top, added] = [yOf(row), ROW * (bars.length - 1)];
  const bottom = yOf(ticks[0]) + added;
  row.before(...scale.ticks.map((tick) => tickOf(ticks[0], tick, [x(tick), bottom], bottom - top)));
  row.before(...bars.map((bar, place) => rowOf(row, bar, top + ROW * place, x)));
  [row, ...ticks].forEach((part) => part.remove());

  const rest = bars.length < selected.length ? `; the first ${bars.length} of ${selected.length} cells` : '';
  const axis = scale.isLogarithmic ? '; logarithmic axis' : '';
  change(chart, '.subtitles text:first-child', {}, `Against ${nameOfBase(view.against) || 'the reference'}`);
  change(chart, '.subtitles text:last-child', {}, `On ${nameOfTests(view, figures?.extent)}${rest}${axis}`);
  change(chart, '.caption', { transform: `translate(8 ${yOf(one(chart, '.caption', Element)) + added})` });
  change(chart, '.paper', { height: height + added });
  change(chart, 'svg', { height: height + added, viewBox: `0 0 ${width} ${height + added}` });
  return chart;
}

/**
 * @param {SVGGElement} pattern
 * @param {number} value
 * @param {[number, number]} place
 * @param {number} length
 */
function tickOf(pattern, value, place, length) {
  const tick = copyOf(pattern);
  change(tick, '.tick', { transform: `translate(${place.join(' ')})` });
  change(tick, 'line', { y2: -length });
  change(tick, 'text', {}, String(Number(value.toFixed(3))));
  return tick;
}

/**
 * @param {SVGGElement} pattern
 * @param {Bar} bar
 * @param {number} y
 * @param {(value: number) => number} x
 */
function rowOf(pattern, { label, detail, value, interval: [low, high] = [value, value] }, y, x) {
  const row = copyOf(pattern);
  change(row, '.row', { transform: `translate(0 ${y})` });
  change(row, '.label', {}, label);
  change(row, '.detail', {}, detail);
  change(row, '.figure', {}, ratio(value));
  change(row, '.bar', { d: `M${x(1)} 24H${x(value)}` });
  change(row, '.error', { d: `M${x(low)} 19v10m0-5H${x(high)}m0-5v10` });
  change(row, 'circle', { cx: x(value) });
  return row;
}
