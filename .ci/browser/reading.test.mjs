// Reads each kind of page on a phone, by keyboard and on paper. The tests of the command line leave their pages in $PAGES.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, before, describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { address, browsers } from './browsers.mjs';

const PHONE = { width: 390, height: 664 };
/** How the first answer of each page begins. */
const ANSWERS = {
  'gate-passed': /^The gate at \+5\.0% passed\.$/,
  'gate-tripped': /^The gate at \+100\.0% tripped\.$/,
  'gate-undecided': /^The gate at \+5\.0% is undecided\.$/,
  sizes: /^wasm against js in adler32: with /,
  tune: /^(The fastest on|On) wasmtime /,
  commits: /^The commit \w+, “=heavier”, made it slower: /,
};
const addressOf = (name) => pathToFileURL(`${process.env.PAGES}/${name}.html`).href;
/** Few rows of the study, in all of its kinds of table. */
const PART_OF_STUDY = `${address}#runtime=wasmtime&runtime=wasmer&runtime=bun`;

/** Runs in the page. Scrolls a table to its far corner, and returns what is wrong there. */
async function faultsInFarCorner(block) {
  block.scrollIntoView();
  const frames = async (count) => count && new Promise(requestAnimationFrame).then(() => frames(count - 1));
  await frames(4);
  const box = block.querySelector('.scroll');
  box.scrollIntoView();
  box.scrollTo(1e5, 1e5);
  const row = [...box.querySelectorAll('tbody tr:not([hidden])')].at(-1);
  const heading = [...box.querySelectorAll('thead th')].findLast((it) => it.checkVisibility());
  const isUncovered = (it) => {
    const { left, right, top, bottom } = it.getBoundingClientRect();
    return it.contains(document.elementFromPoint(it === heading ? right - 4 : (left + right) / 2, (top + bottom) / 2));
  };
  const names = [...row.cells].slice(0, Number(box.querySelector('table').className.match(/names(\d)/)[1]));
  const isStacked = getComputedStyle(names[0], '::after').content !== 'none';
  const isReadable = (name) => !name.textContent || (name.checkVisibility() ? isUncovered(name) : isStacked && names[0].dataset.more.replaceAll('\u200b', '').includes(name.textContent));
  return [
    ...names.filter((name) => !isReadable(name)).map((name) => `the name ${name.textContent} is lost`),
    ...(isUncovered(heading) ? [] : [`the heading ${heading.textContent} is lost`]),
    ...(box.scrollLeft > 1 === block.querySelector('.more').checkVisibility() ? [] : ['the hint at more columns is wrong']),
  ].map((fault) => `${block.id}: ${fault}`);
}

/** A table is laid out when it nears the screen, and fitted some frames later. A fault counts if it outlasts many looks. */
async function lastingFaults(block) {
  let faults = await block.evaluate(faultsInFarCorner);
  for (let look = 0; look < 20 && faults.length > 0; look++) {
    faults = await block.evaluate(faultsInFarCorner);
  }
  return faults;
}

for (const [name, launch] of Object.entries(browsers)) {
  describe(name, () => {
    let browser;
    const errors = [];
    before(async () => { browser = await launch(); });
    after(() => browser.close());

    async function open(to) {
      const page = await browser.newPage();
      page.setDefaultTimeout(300_000);
      page.on('pageerror', (error) => errors.push(error.message));
      await page.setViewport(PHONE);
      await page.goto(to);
      return page;
    }

    test('each question is answered on the first screen', async () => {
      for (const [kind, answer] of Object.entries(ANSWERS)) {
        const page = await open(addressOf(kind));
        const [words, bottom] = await page.$eval('.first .answer p', (it) => [it.textContent, it.getBoundingClientRect().bottom]);
        assert.match(words, answer);
        assert.ok(bottom < PHONE.height && await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), kind);
      }
    });

    test('the far corner of every table has its row and its column named', async () => {
      for (const to of [PART_OF_STUDY, ...['gate-tripped', 'sizes', 'tune', 'commits'].map(addressOf)]) {
        const page = await open(to);
        const blocks = await page.$$('.grid:not([hidden]):has(tbody tr:not([hidden]))');
        assert.ok(blocks.length > 1);
        for (const block of blocks) {
          assert.deepEqual(await lastingFaults(block), [], to);
        }
      }
    });

    test('the focus never lies under the names, and a turned heading has an upright arrow', async () => {
      const page = await open(PART_OF_STUDY);
      await lastingFaults(await page.$('#table-families'));
      await page.focus('[data-id=families] th:last-child button');
      await page.keyboard.down('Shift');
      for (let step = 0; step < 7; step++) {
        await page.keyboard.press('Tab');
        const [edge, left] = await page.$eval('[data-id=families] th', (it) => [it.getBoundingClientRect().right, document.activeElement.getBoundingClientRect().left]);
        assert.ok(left >= edge - 1, `${left} is left of ${edge}`);
      }
      await page.keyboard.up('Shift');
      await page.focus('.turned th.number:not([hidden]) button');
      await page.keyboard.press('Enter');
      const arrow = await page.evaluate(() => [getComputedStyle(document.activeElement, '::after').content, getComputedStyle(document.activeElement).transform]);
      assert.deepEqual(arrow, ['" ▲"', 'none']);
    });

    test('after a filter and a sort, each link goes to its section, twice, and takes the focus there', async () => {
      const page = await open(addressOf('sizes'));
      await page.click('[name=variant][value=wasm]');
      await page.click('[data-id=cells] th button');
      const links = await page.$$('a[href^="#"]');
      assert.ok(links.length >= 3);
      for (const link of links.flatMap((it) => [it, it])) {
        await link.focus();
        await page.keyboard.press('Enter');
        await page.waitForFunction((it) => it.hash.endsWith(`&at=${document.activeElement.id}`), { timeout: 30_000 }, link);
        const { top, bottom } = await page.evaluate(() => document.activeElement.getBoundingClientRect().toJSON());
        assert.ok(top > -2 && top < PHONE.height && bottom > 0, `its section begins at ${top}`);
      }
      assert.ok(await page.$eval('[name=variant][value=wasm]', (it) => it.checked));
    });

    test('a column that a filter hides no longer sorts', async () => {
      const page = await open(`${address}#sort=families.-3`);
      const order = () => page.$$eval('[data-id=families] tbody tr', (all) => all.map((it) => it.dataset.cell).join());
      const sorted = await order();
      await page.select('[name=family]', 'hashes');
      await page.waitForSelector('body:not([aria-busy])');
      assert.notEqual(await order(), sorted);
      assert.equal(await page.$('[data-id=families] [aria-sort]'), null);
    });

    test('on paper, each sheet of a long table has its headings', async () => {
      const page = await open(address);
      await page.$$eval('section:not(#explore)', (all) => all.forEach((it) => it.remove()));
      const printed = execFileSync('pdftotext', ['-layout', '-', '-'], { input: await page.pdf({ format: 'A5' }) }).toString();
      const sheets = printed.split('\f').filter((sheet) => /\d–\d/.test(sheet));
      assert.ok(sheets.length > 1);
      sheets.forEach((sheet) => assert.match(sheet, /runtime +variant +slowdown/));
    });

    test('nothing went wrong', () => assert.deepEqual(errors, []));
  });
}
