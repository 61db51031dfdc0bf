// What waits on another party, with one that answers at once.
import { expect, onTestFinished, test } from 'vitest';
import { launchBrowser } from '../test/harness/browser.ts';
import { freePort, replyTo, sendRaw } from '../test/harness/replies.ts';
import { signOn, startProvider } from '../test/harness/sign-on.ts';
import { inTurns, projectOf, report, seconds } from './measure.ts';

test('single sign-on', async () => {
  const port = await freePort();
  const base = `http://127.0.0.1:${port}`;
  const provider = await startProvider(base, { admin: { email: 'admin@example.com' } });
  const browser = await launchBrowser();
  onTestFinished(() => Promise.all([browser.close(), provider.server.close()]));
  const project = await projectOf({
    settings: { web: { listen: `127.0.0.1:${port}`, oidc: provider.settings } },
    alerts: { one: { query: 'select 1', actions: [] } },
  });
  await project.serve();
  const [time] = await inTurns(3, () =>
    seconds(async () => expect((await signOn(browser, base, 'admin')).url()).toBe(`${base}/alerts/one`)),
  );
  report("single sign-on in a browser, with the provider's two forms", `${time.toFixed(1)} s`);
});

test('doctor --mail', async () => {
  const port = await freePort();
  const project = await projectOf({
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}` } },
  });
  await project.serve();
  const [time] = await inTurns(3, (round) =>
    seconds(async () => {
      const running = project.json('doctor', '--mail', 'ann@example.com');
      const mails = await project.mailbox.waitFor('Does a reply', round + 1);
      await sendRaw(port, await replyTo(mails[round], 'Yes'));
      expect((await running).findings.at(-1)).toMatchObject({ name: 'its reply', ok: true });
    }),
  );
  report('rowbell doctor --mail, answered at once', `${time.toFixed(1)} s`);
});
