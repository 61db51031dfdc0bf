import type { ExceptionRef } from './exception-lists.ts';
import type { Listing } from './listing.ts';
import { NAMED_REQUESTS, type RequestRecord, type RequestStatus } from './requests.ts';

export interface RequestFilter {
  alert?: string;
  check?: string;
  status?: RequestStatus[];
  /** Those on which this person has a seat, or that name them as a responder. */
  person?: string;
  /** Those that this person may answer, as `mayAnswer` has it. */
  answerer?: string;
  /** Those on which this person voted, or their deputy did. */
  voter?: string;
  /** Those on which this person has or had a seat. */
  everAsked?: string;
  exception?: ExceptionRef;
  /** In its subject, or its number. */
  text?: string;
  before?: string;
}

const untagged = (address: string): string => `regexp_replace(lower(${address}), '\\+[^@]*@', '@')`;
const seated = (person: string, condition: string): string =>
  `select request_id from rowbell.seats where person = ${person} and ${condition}`;

/** Newest first. */
export function requestsListing(filter: RequestFilter): Listing<RequestRecord> {
  const values: unknown[] = [];
  const where = <T>(value: T | undefined, condition: (bind: string) => string): string[] =>
    value === undefined ? [] : [`(${condition(`$${values.push(value)}`)})`];
  const conditions = [
    where(filter.alert, (name) => `r.alert_id = any(array(select id from rowbell.alerts where name = ${name}))`),
    where(filter.check, (id) => `check_id = ${id}`),
    where(filter.status, (list) => `status = any(${list})`),
    where(filter.person, (person) => `responders @> array[${person}] or r.id in (${seated(person, 'not lost')})`),
    where(
      filter.answerer,
      (
        person,
      ) => `r.id in (${seated(person, 'not lost')} union select id from rowbell.requests where status = 'open' and responders @> array[${person}]
          and id not in (${seated(person, "lost and role <> 'deputy'")}))
        and not exists (select from unnest(excepted) x where ${untagged('x')} in (${untagged(person)}, '*@' || split_part(${person}, '@', 2)))`,
    ),
    where(
      filter.voter,
      (person) => `r.id in (select s.request_id from rowbell.seats own join rowbell.seats s using (request_id)
        where own.person = ${person} and s.vote is not null and ${person} in (s.person, s.vote ->> 'by'))`,
    ),
    where(filter.everAsked, (person) => `r.id in (${seated(person, 'true')})`),
    where(filter.exception?.scope, (scope) => `scope_id = ${scope}`),
    where(filter.exception?.key, (key) => `key_hash = decode(${key}, 'hex')`),
    where(filter.text, (text) => `strpos(lower(subject), lower(${text})) > 0 or r.id::text = ${text}`),
    where(filter.before, (id) => `r.id < ${id}`),
  ];
  return {
    query: `${NAMED_REQUESTS} where ${['true', ...conditions.flat()].join(' and ')}`,
    values,
    usual: 'r.id desc',
    orders: {
      subject: 'subject',
      alert: 'a.name',
      status: 'status',
      sent: 'sent_at',
      deadline: 'deadline',
      ended: 'ended_at',
      response: 'response',
    },
  };
}
