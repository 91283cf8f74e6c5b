// Uses the page of the recorded study, at $REPORT, in each browser. Its figures are held to those of $WASMGAUGE.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';

import axe from 'axe-core';

import { address, browsers } from './browsers.mjs';

const WIDE = { width: 1280, height: 720 };
const PHONE = { width: 375, height: 667 };

/** The rows that the command line gives for the same run. */
function records(verb, ...flags) {
  const words = [verb, process.env.RUN, '--format', 'json', ...flags];
  return JSON.parse(execFileSync(process.env.WASMGAUGE, words, { stdio: ['ignore', 'pipe', 'ignore'] })).rows;
}

/** The rows that a table shows, each by the names of the columns that it shows. */
async function rowsOf(page, id) {
  await page.waitForSelector('body:not([aria-busy])');
  return page.$eval(`[data-id=${id}]`, (table) => {
    const [names, ...rows] = [...table.rows].filter((row) => !row.hidden).map((row) => [...row.cells].filter((it) => !it.hidden).map((it) => it.textContent));
    return rows.map((row) => Object.fromEntries(row.map((words, place) => [names[place], words])));
  });
}

const rising = (numbers) => numbers.toSorted((a, b) => a - b);
const near = (words, number) => assert.ok(Math.abs(parseFloat(words) - number) < 0.0052, `${words} is not ${number}`);
const heading = (id, name) => `[data-id=${id}] th ::-p-text(${name})`;

async function press(page, selector, key = 'Enter') {
  await page.focus(selector);
  await page.keyboard.press(key);
}

for (const [name, launch] of Object.entries(browsers)) {
  describe(name, () => {
    const running = {};
    const errors = [];
    before(async () => Object.assign(running, { light: await launch(), dark: await launch({ dark: true }) }));
    after(() => Promise.all(Object.values(running).map((browser) => browser.close())));

    async function open({ to = address, size = WIDE, scheme = 'light' } = {}) {
      const page = await running[scheme].newPage();
      page.setDefaultTimeout(300_000);
      page.on('pageerror', (error) => errors.push(error.message));
      page.on('request', (request) => /^(file|data):/.test(request.url()) || errors.push(request.url()));
      await page.setViewport(size);
      await page.goto(to);
      return page;
    }

    test('the first screen has the answer and its chart', async () => {
      for (const size of [WIDE, PHONE]) {
        const page = await open({ size });
        const tops = await page.$$eval('.first :is(.answer p:first-child, .row)', (all) => all.map((it) => it.getBoundingClientRect().bottom));
        assert.ok(tops[2] < size.height, `the second bar ends at ${tops[2]}`);
      }
    });

    test('filters narrow every table, and a family has the figures of the command line', async () => {
      const page = await open();
      await page.click('[name=runtime][value=wasmtime]');
      await page.click('[name=variant][value=lime1]');
      for (const id of ['cells', 'costs', 'families']) {
        const runtimes = (await rowsOf(page, id)).map((row) => row.runtime.split(' ')[0]);
        assert.deepEqual(runtimes, ['wasmtime', 'wasmtime', 'wasmtime'], id);
      }
      assert.deepEqual(await page.$$eval('#faster figure:not([hidden])', (all) => all.map((it) => it.dataset.name)), ['trend-wasmtime']);

      await page.select('[name=family]', 'curves');
      const [expected] = records('table', '--view', 'families', '--runtime', 'wasmtime@46', '--variant', 'lime1').filter((it) => it.family === 'curves');
      const [first] = await rowsOf(page, 'cells');
      near(first.slowdown, expected.slowdown);
      near(first['95% interval'], expected.low);
      assert.equal(await page.$eval('#table-steps .scope', (it) => it.textContent), ', on all tests');
      assert.equal(await page.$eval('#selection .row .figure', (it) => it.textContent), first.slowdown);
      const words = await page.$eval('#selection svg', (it) => it.textContent);
      assert.ok(words.includes(`curves (${expected.tests} tests)`) && !words.includes('93 tests'), words);

      await page.select('[name=test]', 'ipcrypt');
      await page.waitForSelector('body:not([aria-busy])');
      const map = await page.$eval('.grid:not([hidden]) .turned', (table) => table.dataset.id);
      const [only, ...others] = await rowsOf(page, map);
      assert.deepEqual([only.test, Object.keys(only).length, others], ['ipcrypt', 4, []]);
    });

    test('printing right after several choices shows the last of them, down to the last table', async () => {
      const page = await open();
      const runtimes = await page.evaluate(() => {
        ['node', 'wavm', 'node'].forEach((name) => document.querySelector(`[name=runtime][value=${name}]`).click());
        window.dispatchEvent(new Event('beforeprint'));
        return [...document.querySelectorAll('[data-id=warmup] tbody tr:not([hidden])')].map((row) => row.dataset.runtime);
      });
      assert.deepEqual([...new Set(runtimes)], ['wavm']);
    });

    test('against another cell, figures are those of `compare`, and go back', async () => {
      const page = await open();
      const untouched = [await rowsOf(page, 'cells'), await rowsOf(page, 'families')];
      const base = await page.$$eval('[name=against] option', (all) => all.find((it) => /^node .* lime1\+simd128$/.test(it.text)).value);
      await page.select('[name=against]', base);
      const [expected] = records('compare', '--base', 'node@26', '--head', 'bun@1.3', '--variant', 'lime1+simd128');
      const row = (await rowsOf(page, 'cells')).find((it) => it.runtime.startsWith('bun 1.3') && it.variant === 'lime1+simd128');
      near(row.slowdown, expected.change);
      near(row['95% interval'], expected.change_low);
      const own = (await rowsOf(page, 'families')).find((it) => it.runtime.startsWith('node 26') && it.variant === 'lime1+simd128');
      assert.equal(own.curves, '1.000');
      await page.click('[type=reset]');
      assert.deepEqual([await rowsOf(page, 'cells'), await rowsOf(page, 'families')], untouched);
    });

    test('headings sort by number, whatever the unit, and the keyboard is enough', async () => {
      const page = await open();
      const column = async (id, words) => (await rowsOf(page, id)).map((row) => row[words]).filter(Boolean);
      await press(page, '[data-id=costs] th:nth-child(5) button');
      const seconds = (await column('costs', 'start-up')).map((words) => parseFloat(words) / (words.endsWith('ms') ? 1000 : 1));
      assert.deepEqual(seconds, rising(seconds));
      await page.keyboard.press('Enter');
      assert.equal(parseFloat((await column('costs', 'start-up'))[0]), seconds.at(-1));

      await press(page, '[data-id=tests1] th:nth-child(2) button');
      const heat = (await rowsOf(page, 'tests1')).map((row) => Number(Object.values(row)[1]));
      assert.deepEqual(heat, rising(heat));

      const [first, second] = await page.$$eval('[name=runtime]', (all) => all.map((it) => it.value));
      await page.focus(`[name=runtime][value=${first}]`);
      await page.keyboard.press('Tab');
      await page.keyboard.press(' ');
      assert.deepEqual(new Set((await column('cells', 'runtime')).map((words) => words.split(' ')[0])), new Set([second]));
    });

    test('Page Down skips no row under the headings', async () => {
      const page = await open();
      const seen = () => page.$eval('#table-tests1 .scroll', (box) => {
        const [top, bottom] = [box.querySelector('th').getBoundingClientRect().bottom, box.getBoundingClientRect().top + box.clientHeight];
        return [top, bottom].map((edge) => edge - box.querySelector('tbody').getBoundingClientRect().top);
      });
      await page.focus('#table-tests1 .scroll');
      const [, end] = await seen();
      await page.keyboard.press('PageDown');
      await page.waitForFunction(() => document.querySelector('#table-tests1 .scroll').scrollTop > 0);
      const [start] = await seen();
      assert.ok(start > 100 && start <= end, `from ${end} to ${start}`);
    });

    test('an address brings back the view, and one of another page does no harm', async () => {
      const page = await open();
      await page.click('[name=runtime][value=node]');
      await page.select('[name=family]', 'aead');
      await page.click(heading('cells', 'variant'));
      await page.click('nav a[href$=costs]');
      const shared = await open({ to: await page.evaluate(() => location.href) });
      assert.deepEqual(await rowsOf(shared, 'cells'), await rowsOf(page, 'cells'));
      assert.equal((await rowsOf(shared, 'cells'))[0].variant, 'baseline');
      assert.ok(await shared.evaluate(() => scrollY > 2000));

      const odd = await open({ to: `${address}#runtime=none&against=none&test=<b>&sort=cells.99&sort=x` });
      assert.deepEqual(await rowsOf(odd, 'cells'), await rowsOf(await open(), 'cells'));
    });

    test('a table is copied with bare numbers, and a chart is saved', async () => {
      const page = await open({ to: `${address}#runtime=wavm&variant=baseline` });
      await page.evaluate(() => {
        navigator.clipboard.writeText = async (text) => { window.copied = text; };
        HTMLAnchorElement.prototype.click = function click() { window[this.download] = this.href; };
      });
      await press(page, '#table-costs .copy');
      const [names, row, ...rest] = (await page.evaluate('copied')).split('\n').map((line) => line.split('\t'));
      assert.deepEqual([names[4], Number(row[4])], ['start-up (ns)', records('table', '--view', 'costs', '--runtime', 'wavm', '--variant', 'baseline')[1].startup_nanos]);
      assert.match(rest.join('\n'), /^\nCosts; only wavm, baseline\. .*native\.\nFrom wasmgauge's run of libsodium .* 93 tests/);

      await press(page, '#selection [value=svg]');
      await press(page, '#selection [value=png]');
      const png = await (await page.waitForFunction('window["selection.png"]')).jsonValue();
      assert.match(decodeURIComponent(await page.evaluate('window["selection.svg"]')), /wavm nightly[^]*libsodium/);
      assert.ok(png.startsWith('data:image/png') && png.length > 20_000);
    });

    test('a phone shows the main figure of each table without scrolling sideways', async () => {
      const page = await open({ size: PHONE });
      await page.addStyleTag({ content: '.grid { content-visibility: visible }' });
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      const edges = await page.$$eval('thead', (all) => all.flatMap((head) => {
        const first = [...head.rows[0].cells].find((it) => ['slowdown', 'change'].includes(it.textContent));
        return first?.getBoundingClientRect().right ?? [];
      }));
      assert.ok(edges.length > 3 && edges.every((edge) => edge <= PHONE.width), edges.join());
    });

    test('dark mode has dark charts, and neither mode has a serious fault of accessibility', async () => {
      for (const [scheme, paper] of [['light', 'rgb(255, 255, 255)'], ['dark', 'rgb(20, 23, 28)']]) {
        // Few rows, since the checker takes minutes over thousands.
        const page = await open({ scheme, to: `${address}#runtime=wasmtime&runtime=wazero&variant=lime1&family=ciphers` });
        assert.equal(await page.$eval('.chart .paper', (it) => getComputedStyle(it).fill), paper);
        await page.addStyleTag({ content: '.grid { content-visibility: visible }' });
        await page.$$eval('tr[hidden], .grid[hidden]', (all) => all.forEach((it) => it.remove()));
        await page.evaluate(axe.source);
        const { violations, passes } = await page.evaluate(() => window.axe.run());
        const serious = violations.filter((it) => ['serious', 'critical'].includes(it.impact));
        assert.deepEqual(serious.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`), []);
        assert.ok(passes.some((it) => it.id === 'color-contrast'));
      }
    });

    test('without its script, the page shows every result and no dead control', async () => {
      const page = await open({ to: 'about:blank' });
      await page.setContent(readFileSync(process.env.REPORT, 'utf8').replace(/<script[^]*<\/script>/, ''));
      assert.equal((await rowsOf(page, 'cells')).length, records('table').length);
      const shown = (selector) => page.$$eval(selector, (all) => all.map((it) => it.checkVisibility()));
      assert.ok((await shown('table, .first figure')).every(Boolean) && !(await shown('#controls, .copy')).some(Boolean));
    });

    test('nothing went wrong, and nothing was requested', () => assert.deepEqual(errors, []));
  });
}
