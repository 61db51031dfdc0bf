import { hash } from 'node:crypto';
import pg from 'pg';
import { type Capture, functionName, MAX_CHANGE_BYTES, sidesOf } from '../capture.ts';

const { escapeIdentifier: name, escapeLiteral: literal } = pg;

/** Their text does not depend on any setting, and pinning settings costs every write. */
const PLAIN_TYPES = /^(smallint|integer|bigint|numeric|text|character varying|bpchar|boolean|uuid|jsonb?)$/;
const PINNED =
  "set timezone = 'UTC' set datestyle = 'ISO, YMD' set intervalstyle = postgres set extra_float_digits = 3 set bytea_output = hex";

export const CREATE_OUTBOX = `create table rowbell.outbox (
  seq bigint generated always as identity primary key,
  id uuid not null default gen_random_uuid(),
  at timestamptz not null default clock_timestamp(),
  relation text not null,
  operation text not null,
  old jsonb,
  new jsonb,
  changed_by text,
  origin text,
  problem text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000)`;

/** By the type's own output function, which no value can fail and no user's cast can replace. */
const asText = (value: string): string => `case when num_nulls(${value}) = 0 then format('%s', ${value}) end`;

function valuesOf(side: 'old' | 'new', { columns, shortened, table }: Capture): string {
  const each = columns.map((column) => {
    const { expression } = table.columns[column] ?? {};
    const text = asText(
      expression ? `(select ${expression} from (select ${side}.*) as changed)` : `${side}.${name(column)}`,
    );
    const long = shortened.includes(column) && /text|char|json|xml|bytea|\[\]/.test(table.columns[column]?.type ?? '');
    return long
      ? `case when octet_length(${text}) > 1000 then left(${text}, 200) || hashtextextended(${text}, 0) else ${text} end`
      : text;
  });
  return `array[${each.join(', ')}]::text[]`;
}

/**
 * An UPDATE that moves a row to another partition fires a delete and then an insert. The statement's trigger notes
 * that an update is under way, the delete notes its place in the outbox, and the insert turns that into the update.
 */
function moveSteps({ table, operation }: Capture): { before: string; after: string } {
  const note = (name: string): string =>
    `'rowbell.${name}_${hash('sha256', table.name).slice(0, 12)}_' || pg_trigger_depth()`;
  const stamp = 'extract(epoch from statement_timestamp())::text';
  const updating = `current_setting(${note('updating')}, true) = ${stamp}`;
  const forget = `set_config(${note('left')}, '', true)`;
  const steps = {
    statement: {
      before: `perform set_config(${note('updating')}, case tg_op when 'UPDATE' then ${stamp} else '' end, true), ${forget};`,
      after: '',
    },
    delete: {
      before: '',
      after: `if ${updating} then perform set_config(${note('left')}, entry::text, true); end if;`,
    },
    insert: {
      before: `if ${updating} and current_setting(${note('left')}, true) <> '' then
    entry := current_setting(${note('left')});
    perform ${forget};
    update rowbell.outbox o set operation = 'update', new = jsonb_object(names, new_values), problem = coalesce(o.problem, trouble) where seq = entry and o.operation = 'delete';
    if found then return null; end if;
  end if;`,
      after: '',
    },
    update: { before: '', after: '' },
  };
  return steps[table.kind === 'p' ? operation : 'update'];
}

/**
 * The columns are named, so that no other is read. After an ALTER TABLE that may fail, and they are then looked up one
 * by one. Only the reading is inside the exception block: a write there would cost a subtransaction id for each row.
 */
export function functionBody(capture: Capture): string {
  const { table, operation, columns, only } = capture;
  const move = moveSteps(capture);
  if (operation === 'statement') return `\nbegin\n  ${move.before}\n  return null;\nend\n`;
  const sides = sidesOf(capture);
  const places = only?.map((column) => columns.indexOf(column) + 1);
  const unchanged = places
    ?.map((place) => `old_values[${place}] is not distinct from new_values[${place}]`)
    .join(' and ');
  const object = (side: 'old' | 'new'): string =>
    sides.includes(side) ? `jsonb_object(names, ${side}_values)` : 'null';
  const virtual = columns.filter((column) => table.columns[column]?.expression);
  // A column in an expression may be named like one of the variables.
  return `${virtual.length > 0 ? '\n#variable_conflict use_column' : ''}
declare
  names text[] := array[${columns.map(literal).join(', ')}]::text[];
  old_values text[];
  new_values text[];
  trouble text;
  entry bigint;
begin
  begin
    ${sides.map((side) => `${side}_values := ${valuesOf(side, capture)};`).join('\n    ')}
    if octet_length(concat(old_values, new_values)) > ${MAX_CHANGE_BYTES} then raise program_limit_exceeded; end if;
  exception when others then
    declare
      numbers int[] := array[${columns.map((column) => table.columns[column]?.number).join(', ')}]::int[];
      present text;
      value text;
    begin
      for place in 1 .. cardinality(names) loop
        select attname into present from pg_attribute where not attisdropped and
          (attrelid = tg_relid and attname = names[place] or attrelid = ${table.oid} and attnum = numbers[place] and attrelid in (select tg_relid union select pg_partition_ancestors(tg_relid)))
          order by attname = names[place] desc limit 1;
        if not found then trouble := format('the column %I is gone', names[place]); end if;
        ${sides
          .map(
            (side) => `value := null;
        if present is not null then execute replace(${literal(`select ${asText('($1).@')}`)}, '@', quote_ident(present)) into value using ${side}; end if;
        ${side}_values[place] := value;`,
          )
          .join('\n        ')}
      end loop;${virtual.length > 0 ? `\n      trouble := ${literal(`the generated column ${virtual.join(', ')} cannot be worked out`)};` : ''}
      if octet_length(concat(old_values, new_values)) > ${MAX_CHANGE_BYTES} then raise exception 'its values are larger than 4 MB'; end if;
    exception when others then
      trouble := sqlerrm;
      old_values := null;
      new_values := null;
    end;
  end;
  ${operation === 'update' && unchanged ? `if trouble is null and ${unchanged} then return null; end if;` : ''}
  if to_regclass('rowbell.outbox') is null then return null; end if;
  ${move.before}
  insert into rowbell.outbox (relation, operation, old, new, changed_by, origin, problem)
  values (${literal(table.name)}, '${operation}', ${object('old')}, ${object('new')},
    left(coalesce(nullif(current_setting('rowbell.user', true), ''), nullif(current_setting('role'), 'none'), session_user), 500),
    left(nullif(current_setting('rowbell.origin', true), ''), 500), trouble)
  returning seq into entry;
  ${move.after}
  return null;
end
`;
}

/** SECURITY DEFINER, since the user's writers have no permissions on the outbox. */
export function createFunction(capture: Capture): string {
  const { table, operation, columns } = capture;
  const plain = columns.every(
    (column) => PLAIN_TYPES.test(table.columns[column]?.type ?? '') && !table.columns[column]?.expression,
  );
  const body = functionBody(capture);
  const quote = `$rowbell_${hash('sha256', body).slice(0, 8)}$`;
  return `create or replace function rowbell.${functionName(table.name, operation)}() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp ${plain ? '' : PINNED} as ${quote}${body}${quote}`;
}

/** `*<>` compares bytes, and so works for types such as json that have no equality. It names no column, which would block ALTER TABLE. */
export function createTrigger({ table, operation }: Capture): string[] {
  const when = operation === 'update' ? ' when (old *<> new)' : '';
  const firing =
    operation === 'statement'
      ? `before insert or update or delete on ${table.name} for each statement`
      : `after ${operation} on ${table.name} for each row${when}`;
  const always = `alter table ${table.name} enable always trigger rowbell_${operation}`;
  return [
    `create trigger rowbell_${operation} ${firing} execute function rowbell.${functionName(table.name, operation)}()`,
    // So that it fires for replicated writes too. Only the table's owner may ask for that.
    `do ${literal(`begin ${always}; exception when insufficient_privilege then null; end`)}`,
  ];
}
