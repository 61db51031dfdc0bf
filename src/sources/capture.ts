import { hash } from 'node:crypto';
import { OPERATIONS } from '../definitions/alert/alert-schema.ts';
import type { Table } from './tables.ts';

/** A change whose captured values are larger than this is reported as a gap. */
export const MAX_CHANGE_BYTES = 4_000_000;

/** A partitioned table also has a trigger for each `statement`, which lets a row that moves be told from one that goes. */
export const TRIGGER_KINDS = [...OPERATIONS, 'statement'] as const;
export type TriggerKind = (typeof TRIGGER_KINDS)[number];

/** What one trigger has to capture. */
export interface Capture {
  table: Table;
  operation: TriggerKind;
  columns: string[];
  /** Columns that only subscribers see, who are never shown a long value. */
  shortened: string[];
  /** An update is captured only if one of these changed. Without it, any change counts. */
  only?: string[];
}

export function functionName(table: string, operation: TriggerKind): string {
  return `capture_${operation}_${hash('sha256', table).slice(0, 12)}`;
}

export const sidesOf = ({ operation }: Capture): ('old' | 'new')[] =>
  (['old', 'new'] as const).filter((side) => operation !== (side === 'old' ? 'insert' : 'delete'));
