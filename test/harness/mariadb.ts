// One MariaDB for all test files. TEST_MYSQL_URL names another server to use in its place, as its superuser.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startMariadb } from '../../src/dev/mariadb.ts';

export async function provideMariadb(provide, { disposable }) {
  if (process.env.TEST_MYSQL_URL) return provide('mysqlUrl', process.env.TEST_MYSQL_URL);
  const dir = await mkdtemp(join(tmpdir(), 'rowbell-test-'));
  const server = await startMariadb({ dir, disposable });
  provide('mysqlUrl', server.url('mysql'));
  return async () => {
    await server.stop();
    await rm(dir, { recursive: true, force: true });
  };
}

export default ({ provide }) => provideMariadb(provide, { disposable: true });
