// One PostgreSQL and one Temporal for all test files. Each project gets databases and a namespace of its own.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '../../src/dev/postgres.ts';
import { startTemporal } from '../../src/dev/temporal.ts';

export default async function setup({ provide }) {
  const dir = await mkdtemp(join(tmpdir(), 'rowbell-test-'));
  const [postgres, temporal] = await Promise.all([startPostgres({ dir: join(dir, 'postgres') }), startTemporal()]);
  provide('scratch', dir);
  provide('postgresUrl', postgres.url('postgres'));
  provide('temporalAddress', temporal.address);
  return async () => {
    await Promise.all([postgres.stop(), temporal.stop()]);
    await rm(dir, { recursive: true, force: true });
  };
}
