import { hash } from 'node:crypto';
import { type Capture, MAX_CHANGE_BYTES, sidesOf } from '../capture.ts';
import { quoted, textLiteral } from './literals.ts';
import { withAllDigits } from './values.ts';

export const CREATE_OUTBOX = `create table rowbell_outbox (
  seq bigint not null auto_increment primary key,
  at datetime(6) not null,
  relation varchar(64) not null,
  operation varchar(6) not null,
  \`old\` longtext,
  \`new\` longtext,
  changed_by varchar(500),
  origin varchar(500),
  problem text
) engine = InnoDB character set utf8mb4`;

const short = (text: string): string => hash('sha256', text).slice(0, 10);

/** Of a table's columns, by which it is known that one was added. */
export const shapeOf = (columns: string[]): string => short(columns.join('\0'));

/** A name that is safe in quotes under any sql_mode stays readable to a DBA. */
export const nameLiteral = (text: string): string => (/^[\w :,.-]*$/.test(text) ? `'${text}'` : textLiteral(text));

/** In a form that none of the writer's settings changes. */
function textOf(side: 'old' | 'new', column: string, { table, shortened }: Capture): string {
  const { type, declared = '' } = table.columns[column] ?? {};
  const value = `${side}.${quoted(column)}`;
  if (type === 'timestamp with time zone')
    return `concat(timestamp'1970-01-01 00:00:00' + interval unix_timestamp(${value}) second)`;
  if (declared.startsWith('bit')) return `concat(${value} + 0)`;
  if (type === 'real') return `concat(${withAllDigits(value)})`;
  const isBytes = type === 'bytea' || /^(geom|point|line|poly|multi)/.test(declared);
  const text = isBytes ? `hex(${value})` : `concat(convert(${value} using utf8mb4))`;
  return shortened.includes(column) && /text|json|bytea/.test(type ?? '')
    ? `if(length(${text}) > 1000, concat(left(${text}, 200), sha2(${text}, 256)), ${text})`
    : text;
}

/** Each key has its column's type, since the relay may read it after the table has changed. */
function objectOf(side: 'old' | 'new', capture: Capture): string {
  const pairs = capture.columns.map(
    (column) => `${nameLiteral(`${capture.table.columns[column]?.type}:${column}`)}, ${textOf(side, column, capture)}`,
  );
  return `json_object(${pairs.join(', ')})`;
}

/**
 * No error here reaches the user's write. One in the reading, as after a column is dropped, is recorded as a problem. MySQL
 * compares no rows, so an update that may count for any column names them all. The label says what it was made from.
 */
export function triggerBody(capture: Capture): string {
  const { table, operation, only } = capture;
  const sides = sidesOf(capture);
  const compared = operation === 'update' ? (only ?? Object.keys(table.columns)) : [];
  const same = compared.map(
    (column) =>
      `cast(${textOf('old', column, capture)} as binary) <=> cast(${textOf('new', column, capture)} as binary)`,
  );
  const body = `begin
  declare old_values, new_values longtext character set utf8mb4;
  declare trouble text character set utf8mb4;
  declare unchanged boolean default false;
  declare continue handler for sqlexception get diagnostics condition 1 trouble = message_text;
  ${same.length > 0 ? `set unchanged = ${same.join('\n    and ')};` : ''}
  if not unchanged then
    ${sides.map((side) => `set ${side}_values = ${objectOf(side, capture)};`).join('\n    ')}
    if trouble is null and coalesce(${sides.map((side) => `length(${side}_values)`).join(' + ')} > ${MAX_CHANGE_BYTES}, true) then
      set old_values = null, new_values = null, trouble = 'its values are larger than 4 MB';
    end if;
    insert into rowbell_outbox (at, relation, operation, \`old\`, \`new\`, changed_by, origin, problem)
    values (utc_timestamp(6), ${nameLiteral(table.name)}, '${operation}', old_values, new_values,
      left(coalesce(@rowbell_user, substring_index(user(), '@', 1)), 500), left(@rowbell_origin, 500), trouble);
  end if;
end`;
  return `made_${short(body)}_${operation === 'update' && !only ? shapeOf(compared) : 'only'}: ${body}`;
}

export const labelOf = (body: string): { shape?: string; whole?: string } => {
  const [whole, shape] = /^made_\w{10}_(\w+)/.exec(body) ?? [];
  return { whole, shape };
};
