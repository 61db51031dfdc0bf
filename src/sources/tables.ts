import type { Value } from '../base/rows.ts';
import type { Operation } from '../definitions/alert/alert-schema.ts';

export interface Table {
  /** It stays when the table is renamed, where the database has such a thing. */
  oid: string;
  /** Quoted and with its schema, so that it means the same under any search path. */
  name: string;
  /** `r` for a table, `p` for a partitioned one of PostgreSQL's. */
  kind: string;
  /** Whether other tables inherit from it, other than as partitions. */
  inherited: boolean;
  /** A virtual generated column has its `expression`, since a trigger sees it as NULL. */
  columns: Record<string, { type: string; number: number; expression?: string | null; declared?: string }>;
  primaryKey: string[];
}

export function typesOf({ columns }: Table): Record<string, string> {
  return Object.fromEntries(Object.entries(columns).map(([name, { type }]) => [name, type]));
}

/** Which of a table's changes must be seen. An update counts only if one of `only` changes. */
export interface Watching {
  operations: Operation[];
  only?: string[];
}

/** What a source says of itself. */
export interface Catalog {
  /** Such as "PostgreSQL 15.4, as reader". */
  version(): Promise<string>;
  findTable(written: string): Promise<Table | undefined>;
  tableNames(): Promise<string[]>;
  /** The GRANT that the session's role lacks on the table, if it does. */
  missingGrant(table: Table, permission: 'SELECT' | 'TRIGGER'): Promise<string | undefined>;
  /** Why triggers would not see each of these changes once, if they would not. */
  whyUncapturable(table: Table, watching: Watching): Promise<string | undefined>;
  /** One row by its primary key, written as a trigger would write it, and the source's time. */
  findRow(table: string, key: string[], values: string[], columns: string[]): Promise<FoundRow | undefined>;
}

export interface FoundRow {
  row: Record<string, Value>;
  at: number;
}
