import { ServerError } from '../errors.ts';

/** MySQL files most errors under HY000 or 42000, so they go by their numbers. */
const STATES: Record<string, number[]> = {
  '08006': [1152, 1153, 1154, 1156, 1158, 1159, 1160, 1161],
  // Also a read-only server, which a failover or its end will change.
  '25006': [1290, 1792, 1836],
  '22000': [
    1242, 1260, 1264, 1265, 1292, 1300, 1301, 1364, 1366, 1411, 1690, 1916, 1918, 1931, 1977, 3140, 3141, 3854, 4035,
    4036, 4037, 4038, 4039, 4040,
  ],
  '23000': [1369, 3819, 4025],
  '28000': [1044, 1045, 1129, 1130, 1251, 1698, 1820, 1862, 3118, 3159, 4151],
  '3D000': [1046, 1049],
  '40001': [1020, 1412, 1613],
  '40P01': [1213, 1614],
  '42501': [1142, 1143, 1227, 1356, 1370, 1419],
  '42P01': [1146],
  '42000': [1111, 1267, 1270, 1271, 1399, 1422, 1442],
  '53000': [1021, 1037, 1038, 1041, 1114, 1135, 1637],
  '53300': [1040, 1203, 1226],
  '55P03': [1205, 3572],
  '57014': [1317, 1969, 3024],
  '57P01': [1047, 1053, 1927, 3169, 4031],
  P0001: [1644],
};

const HINTS: Record<number, string> = {
  1399: 'An action must be able to be taken back, so it cannot change tables themselves, or call a procedure that commits',
  1260: 'GROUP_CONCAT would have given only a part',
  1931: 'The server would have given only a part. For a recursive query, raise its max_recursive_iterations',
  1292: 'MySQL would have guessed at this value, and so matched the wrong rows. Compare text with text, or CAST it',
};

export function serverError(errno: number, message: string, sqlState = 'XX000'): ServerError {
  const state =
    Object.keys(STATES).find((each) => STATES[each]?.includes(errno)) ??
    (/^(2[0-3]|42)/.test(sqlState) ? sqlState : 'XX000');
  const line = errno === 1064 ? /at line (\d+)$/.exec(message)?.[1] : undefined;
  return Object.assign(new ServerError(message, state, HINTS[errno]), {
    errno,
    statementLine: line && Number(line) - 1,
  });
}

export function translated(thrown: unknown): Error {
  const {
    errno = 0,
    sqlMessage,
    sqlState,
    code,
    message,
  } = thrown as Error & { errno?: number; sqlMessage?: string; sqlState?: string; code?: string };
  if (sqlMessage !== undefined) return serverError(errno, sqlMessage, sqlState || undefined);
  if (/^HANDSHAKE_(NO_SSL|SSL)/.test(code ?? ''))
    return new Error(
      `${message}. Add ?sslrootcert=FILE to the URL to trust the server's own authority, or ?sslmode=disable to connect in plain text`,
    );
  return thrown as Error;
}

/** Where PostgreSQL would fail, MySQL changes a value and only warns. */
export const isLossy = (errno: number): boolean => STATES['22000']?.includes(errno) === true;
