// One PostgreSQL for all test files. Each project gets databases of its own.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startPostgres } from '../../src/dev/postgres.ts';

export async function providePostgres(provide, { disposable }) {
  const dir = await mkdtemp(join(tmpdir(), 'rowbell-test-'));
  const postgres = await startPostgres({ dir: join(dir, 'postgres'), disposable });
  provide('scratch', dir);
  provide('postgresUrl', postgres.url('postgres'));
  return async () => {
    await postgres.stop();
    await rm(dir, { recursive: true, force: true });
  };
}

export default ({ provide }) => providePostgres(provide, { disposable: true });
