import type { Change } from '../rules/changes.ts';

export interface Captured extends Change {
  seq: string;
  id: string;
  relation: string;
  /** In milliseconds, by the source's clock. */
  at: number;
  /** Set where Rowbell's own action made the change. */
  origin: string | null;
  problem: string | null;
}

/** The relay's own connection to a source. */
export interface Outbox {
  isEmpty(): Promise<boolean>;
  /** False where another relay is at work. A frozen one loses its turn at the idle timeout. */
  begin(): Promise<boolean>;
  /** Removes changes that an earlier relay stored and then failed to delete. Returns those that were still there. */
  remove(marks: string[]): Promise<string[]>;
  /** Takes whatever is visible, oldest first. A cursor on seq would pass over a transaction that commits late. */
  take(): Promise<{ captured: Captured[]; full: boolean }>;
  end(how: 'commit' | 'rollback'): Promise<void>;
  close(): Promise<void>;
}

export function markOf({ seq, id }: Captured): string {
  return `${seq} ${id}`;
}
