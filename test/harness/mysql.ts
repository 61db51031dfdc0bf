import { createPool } from 'mysql2/promise';
import { inject } from 'vitest';
import { queryMysql } from '../../src/sources/local.ts';

/** A new database, with the part of a `pg` pool that tests use. `clock` gives the time that its statements run at. */
export async function mysqlDatabase(name, { server = inject('mysqlUrl'), clock } = {}) {
  await queryMysql(server, `create database ${name} character set utf8mb4`);
  const url = Object.assign(new URL(server), { pathname: name }).href;
  const pool = createPool({
    uri: url,
    multipleStatements: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    timezone: 'Z',
  });
  const queryOn = (target) => async (text, values) => {
    const start = `set time_zone = '+00:00'${clock ? `, timestamp = ${clock() / 1000}` : ''}`;
    const [results] = await target.query(`${start}; ${values ? text.replace(/\$\d/g, '?') : text || 'do 1'}`, values);
    return { rows: Array.isArray(results.at(-1)) ? results.at(-1) : [] };
  };
  return {
    url,
    query: queryOn(pool),
    async connect() {
      const connection = await pool.getConnection();
      return { query: queryOn(connection), release: () => connection.destroy() };
    },
    on() {},
    end: () => pool.end().catch(() => {}),
  };
}
