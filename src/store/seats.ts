import { randomBytes } from 'node:crypto';
import type { Unconfirmed } from '../rules/judge-reply.ts';
import type { Seat } from '../rules/seats.ts';
import { insert, type Sql, update } from './database.ts';

export interface Token {
  id: string;
  request_id: string;
  token: string;
  seat_id: string | null;
  confirms: Unconfirmed | null;
}

export async function insertSeat(sql: Sql, requestId: string, seat: Partial<Seat>): Promise<Seat> {
  return (await insert<Seat>(sql, 'seats', { request_id: requestId, ...seat })) as Seat;
}

export function updateSeat(sql: Sql, id: string, fields: Partial<Seat>): Promise<void> {
  return update(sql, 'seats', id, fields);
}

export async function newToken(sql: Sql, requestId: string, seat: Seat, confirms?: Unconfirmed): Promise<Token> {
  const token = randomBytes(16).toString('hex');
  return (await insert<Token>(sql, 'tokens', { request_id: requestId, token, seat_id: seat.id, confirms })) as Token;
}

/** The one that all of a seat's mail carries, except a confirmation. */
export async function tokenOfSeat(sql: Sql, requestId: string, seat: Seat): Promise<Token> {
  const known = await sql.one<Token>(
    'select * from rowbell.tokens where request_id = $1 and seat_id = $2 and confirms is null order by id limit 1',
    [requestId, seat.id],
  );
  return known ?? newToken(sql, requestId, seat);
}

/** Oldest first. */
export function tokensOf(sql: Sql, requestId: string): Promise<Token[]> {
  return sql.rows('select * from rowbell.tokens where request_id = $1 order by id', [requestId]);
}
