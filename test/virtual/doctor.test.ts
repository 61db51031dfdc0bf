import { expect, onTestFinished, test } from 'vitest';
import { freePort, replyTo, sendRaw } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

test.each([
  ['the person', {}, {}, { ok: true, detail: 'it came back by smtp' }],
  ['the person, with no + address', { plus_addressing: false }, {}, { ok: true }],
  ['an alias', {}, { from: 'a.lee@example.com' }, { ok: false, detail: expect.stringContaining('came from a.lee@') }],
  [
    'a server that does not vouch',
    { trusted_server: 'mx' },
    {},
    { ok: false, detail: expect.stringContaining('dmarc') },
  ],
])('doctor --mail sees the reply of %s', async (_, inbound, reply, expected) => {
  const port = await freePort();
  const project = await VirtualProject.start({
    settings: { inbound: { address: 'replies@example.com', smtp: `127.0.0.1:${port}`, ...inbound } },
  });
  onTestFinished(() => project.close());
  const running = project.cli('doctor', '--mail', 'Ann@example.com', '--json');
  await sendRaw(port, await replyTo((await project.mailbox.waitFor('Does a reply'))[0], 'Yes', reply));
  expect(JSON.parse((await running).stdout).findings.at(-1)).toMatchObject({ name: 'its reply', ...expected });
});
