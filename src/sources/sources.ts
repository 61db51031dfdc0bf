import { UsageError } from '../base/problem.ts';
import type { Dialect } from '../definitions/alert/statement.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Driver, SourceSettings } from './driver.ts';
import { WRITERS } from './driver.ts';
import { MysqlDriver } from './mysql/driver.ts';
import { PostgresDriver } from './postgres/driver.ts';
import { Joiner } from './postgres/joiner.ts';
import { Source } from './source.ts';

const DRIVERS: Record<Dialect, new (settings: SourceSettings) => Driver> = {
  postgres: PostgresDriver,
  mysql: MysqlDriver,
};

/** A process's sources, each opened when it is first used. */
export class Sources {
  /** The store, as a place to run a query over the results of others. */
  readonly joiner: Joiner;
  readonly #open = new Map<string, Source>();
  #storeId?: string;

  constructor(
    private readonly settings: Pick<Settings, 'sources' | 'store'>,
    private readonly findStoreId: () => Promise<string | undefined>,
    private readonly clock?: () => number,
  ) {
    const url = (): string => required(settings.store, 'store');
    this.joiner = new Joiner({
      name: 'the store',
      url,
      connections: WRITERS,
      rowSecurity: false,
      clock,
      workName: async () => 'rowbell with',
    });
  }

  get(name: string): Source {
    let source = this.#open.get(name);
    if (!source) {
      const written = this.settings.sources[name];
      if (!written)
        throw new UsageError(
          `the rowbell.yaml of this process has no source "${name}". Restart it with the current file.`,
        );
      const settings: SourceSettings = {
        name,
        url: (access) =>
          access === 'write' && written.write_url
            ? required(written.write_url, `sources.${name}.write_url`)
            : required(written.url, `sources.${name}.url`),
        connections: written.connections,
        rowSecurity: written.row_security,
        clock: this.clock,
        workName: () => this.#workName(),
      };
      source = new Source(settings, new DRIVERS[written.dialect](settings));
      this.#open.set(name, source);
    }
    return source;
  }

  /** With the store's id in it, so that maintenance never ends the queries of another installation. */
  async #workName(): Promise<string> {
    this.#storeId ??= await this.findStoreId();
    return `rowbell work ${this.#storeId?.slice(0, 8) ?? ''}`.trim();
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.joiner, ...this.#open.values()].map((source) => source.close()));
  }
}
