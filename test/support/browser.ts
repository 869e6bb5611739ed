import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { describeIf } from './shared';
import { PATIENCE_MS } from './wait';

const executablePath = process.env.PATH.split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find((file) => existsSync(file));

export const describeWithBrowser = describeIf(executablePath !== undefined, 'there is no chromium on PATH');

/** Headless Chromium, which makes no requests of its own. The caller closes it. */
export const launchBrowser = () =>
  chromium.launch({
    executablePath,
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });

/** A page that waits as long as a slow machine needs. */
export async function newPage(browser, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  return page;
}

/** The rows of the file that a page gives for "Download as a dataset". */
export async function downloadDataset(page) {
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByText('Download as a dataset').click(),
  ]);
  const lines = readFileSync(await download.path(), 'utf8')
    .trimEnd()
    .split('\n');
  return lines.map((line) => JSON.parse(line));
}
