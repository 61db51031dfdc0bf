import { UsageError } from '../base/problem.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import { Source } from './source.ts';

/** A process's sources, each opened when it is first used. */
export class Sources {
  readonly #open = new Map<string, Source>();
  #storeId?: string;

  constructor(
    private readonly settings: Settings['sources'],
    private readonly findStoreId: () => Promise<string | undefined>,
    private readonly rewrite = (statement: string): string => statement,
  ) {}

  get(name: string): Source {
    let source = this.#open.get(name);
    if (!source) {
      const settings = this.settings[name];
      if (!settings)
        throw new UsageError(
          `the rowbell.yaml of this process has no source "${name}". Restart it with the current file.`,
        );
      source = new Source({
        name,
        url: () => required(settings.url, `sources.${name}.url`),
        writeUrl: () => required(settings.write_url ?? settings.url, `sources.${name}.write_url`),
        connections: settings.connections,
        rowSecurity: settings.row_security,
        rewrite: this.rewrite,
        workName: () => this.#workName(),
      });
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
    await Promise.allSettled([...this.#open.values()].map((source) => source.close()));
  }
}
