import assert from 'node:assert/strict';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { CHROMIUM } from '../test/support/chromium.js';
import { holdpoint } from './contenders.js';
import { shown } from './load.js';

const EVENTS = 10_000;
const RUNS = 100_000;
const CLIENTS = 64;
const SCROLLS = 200;
const SCROLL_PX = 400;
/** One run in this many is of another pipeline, and asks a question. */
const RARE = 1_000;

/** Every run is started through the API, so the store is what real use would leave. */
async function seed({ post, get }) {
  let started = 1;
  const client = async () => {
    while (started < RUNS) {
      const n = started++;
      const [pipeline, input] = n % RARE === 0 ? ['cycle', { n }] : ['loop-set', { items: [], offset: n }];
      await post(`/v1/pipelines/${pipeline}/runs`, {
        input,
        subject: { title: `Case ${n}`, url: `https://example.com/${n}` },
      });
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  const items = Array(EVENTS - 2).fill(0);
  let run = await post('/v1/pipelines/loop-set/runs?wait=60', { input: { items, offset: 0 } });
  while (run.status === 'running') run = await get(`/v1/runs/${run.id}?wait=60`);
  assert.equal(run.seq, EVENTS);
  return run;
}

function watchTasks() {
  window.tasks = [];
  new PerformanceObserver((list) => window.tasks.push(...list.getEntries().map(({ duration }) => duration))).observe({
    type: 'longtask',
  });
}

async function scrollUp([times, px]) {
  const frame = document.querySelector('.run-scroll');
  for (let done = 0; done < times; done++) {
    frame.scrollTop -= px;
    await new Promise(requestAnimationFrame);
  }
  return Number(frame.querySelector('[data-at]').dataset.at);
}

/** Whether the console stays responsive with a long run and a long list. */
export async function consoleLoad(folder, echoUrl) {
  assert(CHROMIUM, 'This part needs Chromium on the PATH, or in HOLDPOINT_TEST_BROWSER.');
  const server = await holdpoint(join(folder, 'console'), echoUrl);
  let browser;
  try {
    const run = await seed(server);
    browser = await chromium.launch({ executablePath: CHROMIUM });
    await measure(await browser.newPage({ viewport: { width: 1280, height: 800 } }), server, run);
  } finally {
    await browser?.close();
    await server.stop();
  }
}

async function measure(page, { url, token }, run) {
  const headers = { origin: url, 'holdpoint-console': '1' };
  await page.request.post(`${url}/v1/session`, { data: { token }, headers, failOnStatusCode: true });
  await page.addInitScript(watchTasks);
  const until = (holds, argument) => page.waitForFunction(holds, argument, { polling: 'raf' });
  const shows = (selector) => until((each) => document.querySelector(each) !== null, selector);
  const listChanges = async (name, act, rows) => {
    const before = await page.locator('.rows').textContent();
    await row(name, async () => {
      await act();
      await until(
        ([old, count]) =>
          document.querySelectorAll('.row').length === count && document.querySelector('.rows').textContent !== old,
        [before, rows],
      );
    });
  };
  async function row(name, act) {
    const began = performance.now();
    await act();
    const ms = performance.now() - began;
    // The observer hears of a task only after it.
    await page.waitForTimeout(500);
    const [tasks, elements] = await page.evaluate(() => [
      window.tasks.splice(0),
      document.querySelectorAll('*').length,
    ]);
    console.log(
      `| ${name} | ${shown(ms)} | ${tasks.length > 0 ? shown(Math.max(...tasks)) : 'under 50'} | ${shown(elements)} |`,
    );
  }

  console.log('| Action | Time, ms | Longest task, ms | Elements |\n| --- | --- | --- | --- |');
  await row(`Open a run of ${shown(EVENTS)} events`, async () => {
    await page.goto(`${url}/#/runs/${run.id}`);
    await shows(`[data-at="${EVENTS - 1}"]`);
  });
  await row(`Scroll it for ${SCROLLS} frames`, async () =>
    assert((await page.evaluate(scrollUp, [SCROLLS, SCROLL_PX])) < EVENTS - 1_000),
  );
  await row('Jump to its start', async () => {
    await page.getByRole('button', { name: 'Start' }).click();
    await shows('[data-at="0"]');
  });
  await page.goto('about:blank');
  await row(`Open a list of ${shown(RUNS)} runs`, async () => {
    await page.goto(`${url}/#/runs`);
    await shows('.row');
  });
  await listChanges('Next page', () => page.getByRole('button', { name: 'Next' }).click(), 50);
  await listChanges('Filter by a rare status', () => page.getByLabel('Status').selectOption('needs_input'), 50);
  await page.getByLabel('Status').selectOption('');
  await shows(`.row[href$="${run.id}"]`);
  await listChanges('Filter by a rare pipeline', () => page.getByLabel('Pipeline').selectOption('cycle'), 50);
  const bySubject = async () => {
    await page.getByLabel('Subject URL').fill(`https://example.com/${RARE}`);
    await page.keyboard.press('Enter');
  };
  await listChanges('Filter by subject too', bySubject, 1);
}
