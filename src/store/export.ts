import type { Column, Row } from '../base/rows.ts';
import type { Seat } from '../rules/seats.ts';
import { firstPage, type Sql } from './database.ts';
import { type RequestRecord, SEATS } from './requests.ts';

export interface ExportFilter {
  alert?: string;
  /** A request is dated by its end; while it is open, by its start. */
  from?: Date;
  to?: Date;
}

export interface ExportedRequest
  extends Pick<
    RequestRecord,
    | 'id'
    | 'alert'
    | 'check_id'
    | 'parent_id'
    | 'subject'
    | 'status'
    | 'created_at'
    | 'deadline'
    | 'ended_at'
    | 'response'
    | 'responder'
    | 'carried_out'
    | 'note'
    | 'rooms'
  > {
  /** Format 1 kept no messages. */
  unrestored: boolean;
  columns: Column[];
  row: Row | null;
  seats: Seat[];
  /** The first that each recipient got. */
  messages: { recipients: string[]; at: string; text: string }[];
  /** The valid ones that an operator entered, newest first. */
  entered: { sender: string; by: string; at: string }[];
  actions: string | null;
}

const PAGE = 500;

/** The requests after this one, by id. */
export function requestsToExport(
  sql: Sql,
  { alert, from, to }: ExportFilter,
  after: string,
): Promise<ExportedRequest[]> {
  const chosen = `select r.id, coalesce((select size from rowbell.actions where id = r.action_id), 0) * (2 + (select count(*) from rowbell.seats where request_id = r.id)) as size
    from rowbell.requests r where r.id > $1 and ($2::text is null or alert_id = any(array(select id from rowbell.alerts where name = $2)))
      and ($3::timestamptz is null or coalesce(ended_at, created_at) >= $3) and ($4::timestamptz is null or coalesce(ended_at, created_at) <= $4)
    order by r.id limit ${PAGE}`;
  return sql.rows(
    `select r.id, (select name from rowbell.alerts where id = r.alert_id) as alert, check_id, parent_id, subject, status, created_at, deadline, ended_at,
       response, responder, carried_out, note, rooms,
       question is null as unrestored, payload #> '{facts,columns}' as columns, payload #> '{facts,row}' as "row", ${SEATS},
       (select coalesce(json_agg(m order by at), '[]') from (
         select distinct on (recipients) recipients, at, text from rowbell.messages
         where request_id = r.id and kind ~ '^(request|reassigned|deputy)' order by recipients, accepted desc, at, id) m) as messages,
       (select coalesce(json_agg(json_build_object('sender', sender, 'by', submitted_by, 'at', received_at) order by id desc), '[]')
        from rowbell.replies where request_id = r.id and outcome = 'valid' and submitted_by is not null) as entered,
       (select string_agg(concat(name, ': ', status, ' (' || coalesce(error, result ->> 'summary') || ')'), e'\n' order by step) from rowbell.actions
        where request_id = r.id and (batch_kind = 'response' or batch_kind = 'request' and batch like '%/no-response')) as actions
     from (${firstPage(chosen, 'id')}) page, lateral (select * from rowbell.requests where id = page.id limit 1) r order by r.id`,
    [after, alert, from, to],
  );
}
