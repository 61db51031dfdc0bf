import { join } from 'node:path';
import type { Dialect } from '../definitions/alert/statement.ts';
import type { LocalServer } from '../sources/local-server.ts';
import { startMariadb } from './mariadb.ts';
import { startPostgres } from './postgres.ts';

const START = { postgres: startPostgres, mysql: startMariadb };

/** A local server for each dialect, started when it is first asked for. So nobody needs MariaDB who has no use for it. */
export class LocalServers {
  readonly #started = new Map<Dialect, Promise<LocalServer>>();

  constructor(
    private readonly dir: string,
    private readonly disposable = false,
  ) {}

  get(dialect: Dialect): Promise<LocalServer> {
    if (!this.#started.has(dialect)) {
      const starting = START[dialect]({ dir: join(this.dir, dialect), disposable: this.disposable });
      this.#started.set(dialect, starting);
      starting.catch(() => this.#started.delete(dialect));
    }
    return this.#started.get(dialect) as Promise<LocalServer>;
  }

  async stop(): Promise<void> {
    await Promise.allSettled([...this.#started.values()].map(async (server) => (await server).stop()));
  }
}
