// Virtual time lives in each database, so the store's SQL, the engine, the user's views and column defaults all agree.
import { tokensIn } from '../../definitions/alert/statement.ts';

/** Each of PostgreSQL's keywords for the time, and what it is of now(). They are no functions, so they are rewritten to be. */
const KEYWORDS: Record<string, string> = {
  current_date: 'date',
  current_time: 'timetz',
  current_timestamp: 'timestamptz',
  localtime: 'time',
  localtimestamp: 'timestamp',
};
const FUNCTIONS = ['now', 'transaction_timestamp', 'statement_timestamp', 'clock_timestamp'];
const LITERALS: Record<string, string> = {
  now: 'now()',
  today: '"current_date"()',
  tomorrow: '("current_date"() + 1)',
  yesterday: '("current_date"() - 1)',
};
const MENTION = /current_(date|time)|localtime|'(now|today|tomorrow|yesterday)\b/i;
const LITERAL = /^'(now|today|tomorrow|yesterday)(?: +(\d[\d:]*))?'$/;
/** What makes a literal a time, in the tokens after it and in those before it. */
const CAST_AFTER = /^(::|as|:: text \) ::) (date|time(stamp)?(tz)?)\b/;
const TYPE_BEFORE = /\b(date|time(stamp)?(tz| with(out)? time zone)?)$/;

const define = (signature: string, type: string, value: string): string =>
  `create function pg_catalog.${signature} returns ${type} language sql stable as $$ select (${value})::${type} $$`;
const replace = (name: string, given: string, type: string, value: string): string[] => [
  `alter function pg_catalog.${name}(${given}) rename to real_${name}`,
  define(`${name}(${given})`, type, value),
];

/** A sequence, since every transaction sees its value at once. */
const READING = "timestamptz 'epoch' + pg_sequence_last_value('rowbell_clock.millis') * interval '1 millisecond'";

export function setClock(time: number): string {
  return `select setval('rowbell_clock.millis', ${Math.floor(time)})`;
}

/** One line, for a superuser, that gives a database a virtual clock. Only for one that is thrown away. */
export function installClock(time: number): string {
  const statements = [
    'create schema rowbell_clock',
    `create sequence rowbell_clock.millis minvalue ${Number.MIN_SAFE_INTEGER}`,
    'grant usage on schema rowbell_clock to public',
    'grant select on rowbell_clock.millis to public',
    setClock(time).replace('select', 'perform'),
    ...FUNCTIONS.flatMap((name) => replace(name, '', 'timestamptz', READING)),
    ...replace('timeofday', '', 'text', "to_char(now(), 'Dy Mon DD HH24:MI:SS.US YYYY TZ')"),
    ...Object.entries(KEYWORDS).map(([name, type]) => define(`"${name}"(digits int default 6)`, type, 'now()')),
    ...['timestamp', 'timestamptz'].flatMap((type) =>
      replace('age', type, 'interval', `age(now()::date::${type}, $1)`),
    ),
  ];
  return `do $clock$ begin if to_regnamespace('rowbell_clock') is null then ${statements.join('; ')}; end if; end $clock$;`;
}

/** The same SQL, on as many lines, with PostgreSQL's keywords and typed literals for the time reading the virtual clock. */
export function onVirtualTime(sql: string): string {
  if (!MENTION.test(sql)) return sql;
  const tokens = [...tokensIn(sql, 'postgres')];
  let rewritten = '';
  let from = 0;
  for (const [index, { token, start, end }] of tokens.entries()) {
    const [before = '', after = ''] = [-1, 1].map((step) => tokens[index + step]?.token);
    const swap = (text: string, at = start): void => {
      rewritten += sql.slice(from, at) + text;
      from = end;
    };
    const word = token.toLowerCase();
    const [, day = '', time] = LITERAL.exec(word) ?? [];
    const literal = time ? `(${LITERALS[day]} + time '${time}')` : LITERALS[day];
    const words = (from: number, to: number): string =>
      tokens
        .slice(Math.max(0, index + from), index + to)
        .map((each) => each.token.toLowerCase())
        .join(' ');
    const type = literal && TYPE_BEFORE.exec(words(-4, 0))?.[0];
    const body = /^(as|do)$/i.test(before) && /^(\$[^$]*\$)(.*)\1$/s.exec(token);
    if (Object.hasOwn(KEYWORDS, word) && !/^(\.|as)$/i.test(before)) swap(`"${word}"${after === '(' ? '' : '()'}`);
    else if (literal && CAST_AFTER.test(words(1, 6))) swap(literal);
    else if (type) swap(`(${literal}::${type})`, tokens[index - type.split(' ').length]?.start);
    else if (body) swap(body[1] + onVirtualTime(body[2] as string) + body[1]);
  }
  return rewritten + sql.slice(from);
}

/** What psql reads and PostgreSQL does not parse: the data of a COPY, and a line of commands. */
const NOT_SQL = /(^[ \t]*\\?copy\b[^;]*?\bfrom\s+stdin\b.*$[\s\S]*?^\\\.[ \t]*$|^[ \t]*\\.*$)/im;

/** A psql script that runs at this time, in whichever databases it connects to. Its lines keep their numbers. */
export function seedAt(script: string, time: number): string {
  const parts = script.split(NOT_SQL).map((part, index) => {
    if (index % 2 === 0) return onVirtualTime(part);
    return /^\s*\\c(onnect)?\s/.test(part) ? `${part} \\\\ ${installClock(time)}` : part;
  });
  return `${installClock(time)} ${parts.join('')}`;
}
