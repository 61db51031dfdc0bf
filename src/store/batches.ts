import { randomUUID } from 'node:crypto';
import { type BatchRef, checkBatch } from '../workflows/contract.ts';

export const batches = {
  check: (id: string): BatchRef => ({ batch_kind: 'check', batch: checkBatch(id) }),
  errors: (check: string): BatchRef => ({ batch_kind: 'errors', batch: `errors/${check}/${randomUUID().slice(0, 8)}` }),
  response: (request: string): BatchRef => ({ batch_kind: 'response', batch: `request/${request}/response` }),
  request: (id: string, purpose: string = randomUUID()): BatchRef => ({
    batch_kind: 'request',
    batch: `request/${id}/${purpose}`,
  }),
  noResponse: (id: string): BatchRef => batches.request(id, 'no-response'),
  notice: (): BatchRef => ({ batch_kind: 'notice', batch: `notice/${randomUUID()}` }),
  stream: (): BatchRef => ({ batch_kind: 'stream', batch: `stream/${randomUUID()}` }),
};

/** What ends with a batch. A delivery knows only the name, and no index finds a batch that has nothing pending. */
export function ownerOf(batch: string): { check?: string; request?: string } {
  const id = batch.split('/')[1] ?? '';
  if (batch === batches.check(id).batch) return { check: id };
  return batch === batches.response(id).batch ? { request: id } : {};
}
