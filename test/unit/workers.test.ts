import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { guarded } from '../../src/activities/guard.ts';
import { httpClient } from '../../src/base/http.ts';
import { RetryLater } from '../../src/engine/context.ts';
import { Spool } from '../../src/engine/evaluation/spool.ts';
import { hasWorker } from '../../src/temporal/workflows.ts';
import { folder } from '../harness/files.ts';

test('waits use up none of the five tries at a fault', async () => {
  const final = [];
  let heartbeatDetails;
  for (const [index, error] of [
    ...Array(8).fill(new RetryLater('maintenance')),
    ...Array(5).fill(new Error('fault')),
  ].entries()) {
    const activity = new MockActivityEnvironment({ attempt: index + 1, heartbeatDetails, workflowType: 'check' });
    activity.on('heartbeat', (details) => {
      heartbeatDetails = details;
    });
    const failure = await activity
      .run(() => guarded({ warn() {} }, () => Promise.reject(error)))
      .catch((thrown) => thrown);
    if (failure.nonRetryable) final.push(index + 1);
  }
  expect(final).toEqual([13]);
});

test('a temporary folder that cannot be written is named as the cause', async () => {
  const missing = join(folder(), 'missing');
  vi.stubEnv('TMPDIR', missing);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(new Spool().add(['row'], 9e6)).rejects.toThrow(`its temporary folder ${missing}`);
});

test("whether a queue has a worker goes by the store's clock, and not this machine's", async () => {
  const then = Date.now() - 3_600_000;
  const client = {
    options: {},
    withDeadline: (_, call) => call(),
    workflowService: { describeTaskQueue: async () => ({ pollers: [{ lastAccessTime: { seconds: then / 1000 } }] }) },
  };
  expect([await hasWorker(client, 'default', then + 5000), await hasWorker(client, 'default', then + 600_000)]).toEqual(
    [true, false],
  );
});

test("a call is not cut off after five minutes, since the timeout is its caller's", async () => {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void [vi.useRealTimers(), server.close()]);
  const call = httpClient({})(`http://127.0.0.1:${server.address().port}`);
  const [, response] = await once(server, 'request');
  await vi.advanceTimersByTimeAsync(400_000);
  response.end('late');
  expect(await (await call).text()).toBe('late');
});
