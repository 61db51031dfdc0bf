import type { Typed } from '../../base/rows.ts';
import type { Action, RequestAction, Responses } from '../../definitions/alert/action.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import type { DefinedPayload } from '../../rules/payload.ts';
import { type Seat, seatOf } from '../../rules/seats.ts';
import type { Sql, Transaction } from '../../store/database.ts';
import { addLog } from '../../store/logs.ts';
import { personOf } from '../../store/people.ts';
import { findLocked, type RequestFields, type RequestRecord, updateRequest } from '../../store/requests.ts';
import { insertSeat, updateSeat } from '../../store/seats.ts';
import { type Speech, speechFor } from '../../templates/speech.ts';
import type { BatchRef } from '../../workflows/contract.ts';
import type { Context } from '../context.ts';
import { type Belonging, recordActions } from '../ledger.ts';

/** A locked request with its definition. `request` follows what is done to it. */
export interface LockedRequest {
  context: Context;
  tx: Transaction;
  request: RequestRecord;
  alert: Alert;
  action: RequestAction;
  responses: Responses;
  /** For those who are asked. Its trail and its owner's notices are in English. */
  speech: Speech;
}

export const localeOf = (request: RequestRecord, alert: Alert): string => request.locale ?? alert.locale;

export async function lockRequest(context: Context, tx: Transaction, id: string): Promise<LockedRequest | undefined> {
  const request = await findLocked(tx, id);
  if (!request) return undefined;
  const alert = await context.revision(request.payload.revision, tx);
  const action = alert.actions.get(request.payload.action) as RequestAction;
  return {
    context,
    tx,
    request,
    alert,
    action,
    responses: action.responses,
    speech: speechFor(localeOf(request, alert)),
  };
}

/** In a transaction of its own. Nothing, where the request has been purged. */
export function withRequest<T>(
  context: Context,
  id: string,
  step: (locked: LockedRequest) => Promise<T>,
): Promise<T | undefined> {
  return context.store.transaction(async (tx) => {
    const locked = await lockRequest(context, tx, id);
    return locked && step(locked);
  });
}

export function addToTrail({ tx, request }: LockedRequest, message: string): Promise<void> {
  return addLog(tx, request.check_id, message, request.id);
}

export async function amend(locked: LockedRequest, fields: RequestFields, message?: string): Promise<void> {
  await updateRequest(locked.tx, locked.request.id, fields);
  if (message) await addToTrail(locked, message);
  locked.request = { ...locked.request, ...fields };
}

export async function amendSeat(locked: LockedRequest, { id }: Seat, fields: Partial<Seat>): Promise<void> {
  await updateSeat(locked.tx, id, fields);
  const seats = locked.request.seats.map((seat) => (seat.id === id ? { ...seat, ...fields } : seat));
  locked.request = { ...locked.request, seats };
}

/** The one that they have, or else a new one with these fields. */
export async function seatFor(locked: LockedRequest, person: string, fields: Partial<Seat> = {}): Promise<Seat> {
  const known = seatOf(person, locked.request);
  if (known) return known;
  const seat = await insertSeat(locked.tx, locked.request.id, { person, role: 'responder', ...fields });
  locked.request = { ...locked.request, seats: [...locked.request.seats, seat] };
  return seat;
}

export async function zoneOf(sql: Sql, person: string, alert: Alert): Promise<string> {
  return (await personOf(sql, person)).timezone ?? alert.timezone;
}

export function belongingOf({ id, check_id, scope_id, key_hash }: RequestRecord, batch: BatchRef): Belonging {
  return { ...batch, check_id, request_id: id, scope_id, key: key_hash?.toString('hex') };
}

/** Has these actions performed on the request's row. Returns their ids. */
export function run(
  { context, tx, request, alert }: LockedRequest,
  batch: BatchRef,
  actions: Action[],
  extras: Record<string, Typed>,
  how: Pick<DefinedPayload, 'again' | 'listed'> & { look?: boolean } = {},
): Promise<string[]> {
  const { revision, facts } = request.payload;
  return recordActions(context, tx, belongingOf(request, batch), {
    alert,
    revision,
    actions,
    ...how,
    facts: { ...facts, extras: { ...facts.extras, ...extras } },
  });
}
