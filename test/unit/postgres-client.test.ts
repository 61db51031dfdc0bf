import { expect, test } from 'vitest';
import { SafeClient } from '../../src/base/postgres-client.ts';

test('a connection that is lost before anyone uses it does not end the process', () => {
  expect(new SafeClient({ host: '127.0.0.1' }).emit('error', new Error('terminating connection'))).toBe(true);
});
