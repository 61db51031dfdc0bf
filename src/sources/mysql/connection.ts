import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import type { Connection, ConnectionOptions, FieldPacket, QueryResult, ResultSetHeader } from 'mysql2';
import { isLoopback } from '../../base/loopback.ts';
import { onFirstUse } from '../../base/on-first-use.ts';
import { UsageError } from '../../base/problem.ts';
import type { Row } from '../../base/rows.ts';
import { translated } from './errors.ts';

export const mysql = onFirstUse<typeof import('mysql2')>('mysql2');

const PLAIN = /^disabled?$/i;

/** Away from loopback it needs verified TLS, unless the URL says otherwise. */
export function optionsOf(written: string): ConnectionOptions {
  const url = URL.parse(written);
  if (!url)
    throw new UsageError('the URL cannot be read. Write a character such as # or / in its password as %23 or %2F');
  const {
    sslmode = url.searchParams.get('ssl-mode') ?? '',
    sslrootcert,
    socket,
  } = Object.fromEntries(url.searchParams);
  const unknown = [...url.searchParams.keys()].find((key) => !/^(ssl-?mode|sslrootcert|socket)$/.test(key));
  if (unknown) throw new UsageError(`a MySQL URL takes sslmode, sslrootcert and socket, and no "${unknown}"`);
  const database = decodeURIComponent(url.pathname.slice(1));
  if (!database) throw new UsageError('a MySQL URL ends in its database, as in mysql://user@host/shop');
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const isPlain = PLAIN.test(sslmode) || (!sslmode && !sslrootcert && (socket || isLoopback(host)));
  // The driver would hold the certificate against the name "localhost".
  if (!isPlain && isIP(host))
    throw new UsageError(
      `a MySQL server's certificate cannot be verified for the address ${host}. Give the name that it was issued for, or add ?sslmode=disable to connect in plain text`,
    );
  return {
    host,
    port: Number(url.port || 3306),
    socketPath: socket,
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    database,
    ssl: isPlain ? undefined : { verifyIdentity: true, ca: sslrootcert && readFileSync(sslrootcert) },
    // A MySQL 8 login with no TLS needs the server's key. That is only so on loopback, or where the URL asks for plain text.
    allowPublicKeyRetrieval: Boolean(isPlain),
    connectTimeout: 20_000,
    // The driver's own parsers would move dates, drop microseconds and round numbers.
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
    flags: ['-LOCAL_FILES'],
  };
}

export function send<T = Record<string, string>[]>(connection: Connection, sql: string, timeout?: number): Promise<T> {
  return new Promise((resolve, reject) =>
    connection.query({ sql, timeout }, (error, result: QueryResult) =>
      error ? reject(translated(error)) : resolve(result as T),
    ),
  );
}

interface Listener {
  fields(fields: FieldPacket[]): void;
  row(row: Row): void;
}

/** Passes each row on as it arrives, and keeps none. Gives what the server says of a statement that has no rows. */
export function sendStreaming(
  connection: Connection,
  sql: string,
  { fields, row }: Listener,
): Promise<ResultSetHeader | undefined> {
  let header: ResultSetHeader | undefined;
  let fail = (_: Error): void => {};
  return new Promise<ResultSetHeader | undefined>((resolve, reject) => {
    fail = (error) => reject(translated(error));
    // A query is not told that its connection has gone.
    connection.on('error', fail);
    connection
      .query({ sql, rowsAsArray: true })
      .on('fields', (given: unknown) => given && fields(given as FieldPacket[]))
      .on('result', (result: unknown) => {
        if (Array.isArray(result)) row(result);
        else header = result as ResultSetHeader;
      })
      .on('error', fail)
      .on('end', () => resolve(header));
  }).finally(() => connection.off('error', fail));
}

/** Outside the pools. The caller ends it. */
export function connectAlone(url: string): Connection {
  return mysql()
    .createConnection({ ...optionsOf(url), connectTimeout: 5000 })
    .on('error', () => {});
}

/** As long as a statement outside a session may take. */
export const PATIENCE_ALONE = 30_000;
