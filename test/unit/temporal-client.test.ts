import { expect, onTestFinished, test, vi } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { temporalWorkflows } from '../../src/temporal/client.ts';
import { inTurn, isTemporalFailure } from '../../src/temporal/connection.ts';
import { folder } from '../harness/files.ts';
import { freePort } from '../harness/replies.ts';

test('a call that is being retried when the client is closed fails as any other, and does not end the process', async () => {
  const dir = folder({
    'rowbell.yaml': `admin: ops@example.com\nsources: {shop: {}}\ntemporal: {address: "127.0.0.1:${await freePort()}"}\n`,
  });
  const workflows = temporalWorkflows(loadConfiguration(dir, {}));
  const failure = workflows.ping().catch((error) => error);
  await import('../../src/temporal/calls.ts');
  await new Promise(setImmediate);
  await workflows.close();
  expect(isTemporalFailure(await failure)).toBe(true);
});

test('a burst of signals goes four at a time, and one that waits for its turn gets no later deadline', async () => {
  vi.useFakeTimers({ now: 0, toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const calls = [];
  const client = { withDeadline: (deadline) => new Promise((_, fail) => calls.push({ deadline, fail })) };
  const [first] = Array.from({ length: 6 }, () => inTurn(client, () => {}));
  await new Promise(setImmediate);
  expect(calls).toHaveLength(4);

  vi.setSystemTime(19_000);
  calls[0].fail(new Error('unavailable'));
  await expect(first).rejects.toThrow('unavailable');
  await new Promise(setImmediate);
  expect(calls.map(({ deadline }) => deadline)).toEqual(Array(5).fill(20_000));
});
