import { expect, test } from '@jest/globals';
import { defineEvaluation, exactMatch } from '../../src';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { answerTo, numberedRows, withDeployment } from '../support/deployment';
import { waitFor } from '../support/wait';

describeWithBrowser('the Temporal UI', () => {
  test('an operator opens a failed run, reads why, resets it and sees it complete', async () => {
    const calls = [];
    let keyWorks = false;
    const evaluation = defineEvaluation({
      key: 'support-qa',
      dataset: numberedRows(5),
      task({ index, input }) {
        calls.push(index);
        if (index >= 2 && !keyWorks) throw Object.assign(new Error('Wrong key'), { status: 401 });
        return answerTo(input);
      },
      scorers: [exactMatch()],
      minPersistedRatio: 0.9,
    });
    const ui = process.env.EVALS_TEST_TEMPORAL_UI;
    const browser = await launchBrowser();
    await withDeployment(
      evaluation,
      async ({ run, client }) => {
        const { runId } = await run('support-qa');
        const page = await newPage(browser, { viewport: { width: 1280, height: 1000 } });
        await page.route(
          (url) => url.origin !== ui,
          (route) => route.abort(),
        );
        await page.goto(`${ui}/namespaces/default/workflows/${runId}`);
        await page
          .getByText(/Only 2 of 5 rows got a score.*3 × HTTP 401 in the task.*reset this workflow/)
          .first()
          .waitFor();
        await page.getByText('Row 4').first().waitFor();
        // `SCREENSHOT=docs/images/temporal-ui.png npm test -- temporal-ui` renews the picture in the docs.
        if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

        keyWorks = true;
        calls.length = 0;
        await page.getByRole('button', { name: 'Reset' }).first().click();
        const dialog = page.getByRole('dialog', { name: 'Reset Workflow' });
        await dialog
          .getByRole('button')
          .filter({ has: page.getByRole('textbox') })
          .click();
        await dialog.getByRole('option').last().click();
        await dialog.getByRole('button', { name: 'Confirm' }).click();

        await dialog.waitFor({ state: 'hidden' });
        await waitFor(async () => (await client.workflow.getHandle(runId).describe()).status.name === 'COMPLETED');
        await page.goto(`${ui}/namespaces/default/workflows/${runId}`);
        await page.getByTestId('workflow-status').getByText('Completed').first().waitFor();
        expect(calls.sort()).toEqual([2, 3, 4]);
      },
      { taskQueue: 'temporal-evals' },
    ).finally(() => browser.close());
  });
});
