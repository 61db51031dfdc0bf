import { expect, test } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { temporalWorkflows } from '../../src/temporal/client.ts';
import { isTemporalFailure } from '../../src/temporal/connection.ts';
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
