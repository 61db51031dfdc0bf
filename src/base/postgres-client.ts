import pg from 'pg';
import { isLoopback } from './loopback.ts';

const ABOUT_TLS = /\bSSL\b|certificate|TLS/;

/** A connection to PostgreSQL. Away from loopback it needs verified TLS, unless its URL or PGSSLMODE says otherwise. */
export class SafeClient extends pg.Client {
  constructor(config: pg.ClientConfig = {}) {
    // The driver lets the URL override this, and only it knows every way to name a host.
    const { host } = new pg.Client(config);
    const local = host.startsWith('/') || isLoopback(host);
    super({ ...config, ...(!local && !process.env.PGSSLMODE && { ssl: true }) });
    // A lost connection also fails whatever uses it next. Unheard, even while a pool sets it up, it would end the process.
    this.on('error', () => {});
  }

  override connect(): Promise<pg.Client>;
  override connect(callback: (error: Error) => void): void;
  override connect(callback?: (error: Error) => void): Promise<pg.Client> | undefined {
    const connecting = super.connect().catch((error: Error) => {
      if (this.ssl && ABOUT_TLS.test(error.message))
        error.message += `. Add ?sslrootcert=FILE to the URL to trust the server's own authority, or ?sslmode=disable to connect in plain text`;
      throw error;
    });
    if (!callback) return connecting;
    connecting.then(() => callback(undefined as never), callback);
    return undefined;
  }
}
