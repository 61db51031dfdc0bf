// The load's SQL for each kind of source. SOAK_SOURCE=mariadb chooses the second.

export const NOTE = `<b>O'Brien</b> & "Söhne" \\ $1 :id {{ id }} 🔔`;

// Each value is one that a float, a Date or a careless quote would change. Nothing that an action writes to has a key, so that
// a repeat shows.
const tables = ({ id, amount, instant, note, serial }, options = '') => {
  const values = `id ${id}, amount ${amount} default 12345678901234567890.123456789, day date default '2027-03-01', at ${instant}, note ${note}`;
  return `
    create table invoices (${values}, paid boolean default false) ${options};
    create table moves (${values}) ${options};
    create table copies (alert text, id bigint, amount ${amount}, day date, at ${instant}, note text);
    create table ticks (at ${instant});
    create table orders (id ${serial} primary key, conduct text);
    create table decisions (id int, verdict text, who text, reason text, at ${instant});
    create table gauges (id int primary key, level int); insert into gauges values (1, 0);`;
};

const POSTGRES = {
  dialect: 'postgres',
  server: 'postgres',
  seed: `${tables({
    id: 'bigint generated always as identity (start 9007199254740993) primary key',
    amount: 'numeric',
    instant: 'timestamptz default clock_timestamp()',
    note: `text default $note$${NOTE}$note$`,
    serial: 'serial',
  })}
    create table stall (ends timestamptz); insert into stall values (now());
    create function stalled() returns boolean language plpgsql as $$ begin
      while (select ends > clock_timestamp() from stall) loop perform pg_sleep(0.1); end loop; return true; end $$`,
  stall: "update stall set ends = now() + $1 * interval '1 second'",
  sleep: 'select pg_sleep',
  epoch: (time) => `extract(epoch from ${time})::bigint`,
  joined: (list) => `array_to_string(${list}, ' ')`,
  from: '',
  outbox: 'rowbell.outbox',
  actionCommit: /rowbell\.performed(?!.*discard all).*commit\0$/s,
  relayCommit: /returning seq.{0,200}commit\0$/s,
};

const MARIADB = {
  dialect: 'mysql',
  server: 'mariadb',
  seed: `${tables(
    {
      id: 'bigint auto_increment primary key',
      amount: 'decimal(30, 9)',
      instant: 'timestamp(6) default current_timestamp(6)',
      note: `varchar(99) default x'${Buffer.from(NOTE).toString('hex')}'`,
      serial: 'int auto_increment',
    },
    'auto_increment = 9007199254740993',
  )}
    create table stall (ends bigint); insert into stall values (0);
    create function stalled() returns boolean begin
      declare left_over double default (select ends from stall) - unix_timestamp(sysdate(6));
      return left_over <= 0 or sleep(left_over) >= 0; end`,
  stall: 'update stall set ends = unix_timestamp() + $1',
  sleep: 'do sleep',
  epoch: (time) => `floor(unix_timestamp(${time}))`,
  joined: (list) => `concat_ws(' ', ${list})`,
  from: 'from dual',
  outbox: 'rowbell_outbox',
  actionCommit: /one phase$/,
  relayCommit: /wanted\.seq.{0,10}commit$/s,
};

export const SQL = process.env.SOAK_SOURCE === 'mariadb' ? MARIADB : POSTGRES;
