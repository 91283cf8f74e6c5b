// Saves a chart as a file. It has light colours in any mode, since those are in the chart itself.

import { one } from '#dom';

/** Sharp enough for a slide. */
const PIXELS_PER_UNIT = 3;

/**
 * @param {string} svg The chart's address.
 * @returns {Promise<string>} That of its picture.
 */
async function asPng(svg) {
  const image = new Image();
  image.src = svg;
  await image.decode();
  const canvas = document.createElement('canvas');
  [canvas.width, canvas.height] = [PIXELS_PER_UNIT * image.width, PIXELS_PER_UNIT * image.height];
  canvas.getContext('2d')?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL('image/png');
}

/**
 * @param {HTMLElement} figure
 * @param {string} kind `svg` or `png`
 */
export async function saveChart(figure, kind) {
  const text = new XMLSerializer().serializeToString(one(figure, 'svg', SVGSVGElement));
  const svg = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  const link = document.createElement('a');
  link.download = `${figure.dataset.name}.${kind}`;
  link.href = kind === 'png' ? await asPng(svg) : svg;
  link.click();
}
