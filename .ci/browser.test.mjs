// Opens the report at $REPORT in headless Chromium.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { chromium } from 'playwright-core';

const address = pathToFileURL(process.env.REPORT).href;
const browser = await chromium.launch({ executablePath: execFileSync('which', ['chromium']).toString().trim() });
after(() => browser.close());

async function open(options) {
  const page = await browser.newPage(options);
  const [requests, errors] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('console', (message) => errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  await page.goto(address);
  return { page, requests, errors };
}

test('a click sorts by number, a second one reverses, and nothing is logged or requested', async () => {
  const { page, requests, errors } = await open();
  const table = page.locator('table.sortable').first();
  const place = (await table.locator('th').allTextContents()).indexOf('slowdown') + 1;
  const figures = async () => (await table.locator(`td:nth-child(${place})`).allTextContents()).filter(Boolean).map(Number);
  const rising = (await figures()).sort((a, b) => a - b);
  assert.ok(rising.length > 5);

  await table.getByRole('button', { name: 'runtime' }).click();
  assert.notDeepEqual(await figures(), rising);
  await table.getByRole('button', { name: 'slowdown' }).click();
  assert.deepEqual(await figures(), rising);
  await table.getByRole('button', { name: 'slowdown' }).click();
  assert.deepEqual(await figures(), rising.toReversed());
  assert.deepEqual([requests, errors], [[address], []]);
});

test('the page fits a phone, and follows its dark theme', async () => {
  const { page } = await open({ viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 360);
  assert.equal(await page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(20, 23, 28)');
});
