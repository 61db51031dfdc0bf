/** A server that Rowbell has started for itself, as its superuser. */
export interface LocalServer {
  url(database: string): string;
  /** In none of the user's databases. */
  query<Row>(text: string, values?: unknown[]): Promise<Row[]>;
  port: number;
  stop(): Promise<void>;
}

export interface Seed {
  file?: string;
  script?: string;
  /** Where the database is to have a virtual clock: its first reading, and the zone. */
  time?: number;
  zone?: string;
}

/** The databases of a local server. */
export interface Databases {
  /** Returns the name that it got, since a script may make a database of its own. */
  make(name: string, seed: Seed): Promise<string>;
  drop(database: string): Promise<void>;
  /** What the database that was made under this name was made from. */
  stampOf(name: string): Promise<{ stamp: string; database: string } | undefined>;
  stamp(name: string, database: string, stamp: string): Promise<void>;
}
