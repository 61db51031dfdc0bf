import { expect, onTestFinished, test } from 'vitest';
import { doctor } from '../../src/operations/doctor.ts';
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

const failures = async ({ context }) => (await doctor(context)).findings.filter(({ ok }) => !ok);

test('doctor names a setting whose file or variable is missing, though no connection needs it', async () => {
  const project = await VirtualProject.start();
  onTestFinished(() => project.close());
  await project.kill();
  const dkim = { domain: 'example.com', selector: 'rowbell', private_key: '${file:gone.pem}' };
  await project.configure({ mail: { ...project.settings.mail, dkim }, heartbeat_url: '${NO_HEARTBEAT}' });
  const { detail } = (await failures(project)).find(({ name }) => name === 'files');
  expect(detail).toMatch(/rowbell\.yaml:\d+: the file gone\.pem is not there/);
  expect(detail).toContain('NO_HEARTBEAT is not set');
});

test("a local relay's own certificate is taken, unless the URL insists on TLS; then the fix is named", async () => {
  const project = await VirtualProject.start({
    alerts: { one: { query: 'select 1', actions: { email: { to: 'ann@example.com', subject: 'Local' } } } },
  });
  onTestFinished(() => project.close());
  await project.mailbox.stop();
  await project.mailbox.start({ disabledCommands: ['AUTH'] });
  expect((await project.check('one')).status).toBe('succeeded');

  await project.kill();
  const { mail } = project.settings;
  await project.configure({ mail: { ...mail, url: `${mail.url}?requireTLS=true` } });
  expect(await failures(project)).toContainEqual(
    expect.objectContaining({ name: 'mail', detail: expect.stringContaining('NODE_EXTRA_CA_CERTS') }),
  );
  await project.configure({ mail: { ...mail, url: `${mail.url}?ignoreTLS=true` } });
  expect((await failures(project)).map(({ name }) => name)).not.toContain('mail');
});
