import { type Child, createContext, type FC, useContext } from 'hono/jsx';
import { DateTime, Duration } from 'luxon';
import { counted } from '../base/counted.ts';
import { cut } from '../base/text.ts';
import type { Block } from '../rules/letter.ts';
import type { ExceptionRef } from '../store/exception-lists.ts';

export const PAGE_SIZE = 50;

/** The zone that the visitor reads times in. */
export const Zone = createContext('UTC');

export const Time: FC<{ at: Date | null | undefined; relative?: boolean }> = ({ at, relative }) => {
  if (!at) return <span class="muted">–</span>;
  const time = DateTime.fromJSDate(at, { zone: useContext(Zone) }).setLocale('en-GB');
  const ahead = time.diffNow().toMillis();
  const exact = time.toFormat(time.hasSame(DateTime.now(), 'year') ? 'ccc d LLL, HH:mm:ss' : 'd LLL yyyy, HH:mm:ss');
  return (
    <time datetime={at.toISOString()} title={time.toFormat('d LLLL yyyy, HH:mm:ss ZZZZ')}>
      {relative ? (ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`) : exact}
    </time>
  );
};

const TONES: Record<string, string> = {
  ...Object.fromEntries(
    ['succeeded', 'done', 'active', 'answered', 'valid', 'resolved'].map((status) => [status, 'good']),
  ),
  ...Object.fromEntries(
    ['failed', 'failing', 'partial', 'not carried out', 'not delivered', 'partly delivered'].map((status) => [
      status,
      'bad',
    ]),
  ),
  ...Object.fromEntries(
    ['aborted', 'misfired', 'expired', 'paused', 'silenced', 'quiet', 'outdated'].map((status) => [status, 'warn']),
  ),
  ...Object.fromEntries(
    ['pending', 'running', 'delivering', 'open', 'new', 'repeat', 'changed', 'retry', 'again', 'being carried out'].map(
      (status) => [status, 'busy'],
    ),
  ),
};

export const Status: FC<{ of: string }> = ({ of }) => <span class={`status ${TONES[of] ?? ''}`}>{of}</span>;

export const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/** Such as "3 days" or "12 minutes". */
export function span(length: number): string {
  const rounded = Duration.fromMillis(length, { locale: 'en' });
  const unit = (['days', 'hours', 'minutes'] as const).find((each) => rounded.as(each) >= 2) ?? 'seconds';
  return counted(Math.round(rounded.as(unit)), unit.slice(0, -1));
}

export const Heading: FC<{ title: Child; above?: [string, string]; children?: Child; lead?: Child }> = ({
  title,
  above,
  lead,
  children,
}) => (
  <div class="heading">
    <div>
      {above && (
        <a class="above" href={above[0]}>
          ← {above[1]}
        </a>
      )}
      <h1>{title}</h1>
      {lead && <p class="muted">{lead}</p>}
    </div>
    {children && <div class="actions">{children}</div>}
  </div>
);

export const Card: FC<{ title?: Child; aside?: Child; children?: Child }> = ({ title, aside, children }) => (
  <section class="card">
    {title && (
      <div class="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
    )}
    {children}
  </section>
);

/** Where a column's head leads, and how the table is sorted by it now. */
export interface Sorting {
  href: string;
  now?: 'ascending' | 'descending';
}

/** On a phone, each row becomes a block whose cells carry their column's name. */
export const Table: FC<{ head: string[]; rows: Child[][]; empty?: string; sorting?: (Sorting | undefined)[] }> = ({
  head,
  rows,
  sorting,
  empty = 'None.',
}) =>
  rows.length === 0 ? (
    <p class="empty">{empty}</p>
  ) : (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {head.map((name, index) => (
              <th scope="col" aria-sort={sorting?.[index]?.now}>
                {sorting?.[index] ? <a href={sorting[index].href}>{name}</a> : name || <span class="skip">Action</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell, index) => (
                <td data-label={head[index]}>
                  {cell === '' || cell === null || cell === undefined || cell === false ? null : <div>{cell}</div>}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );

export const Facts: FC<{ of: [string, Child][] }> = ({ of }) => (
  <dl class="facts">
    {of
      .filter(([, value]) => value !== null && value !== undefined && value !== '' && value !== false)
      .map(([name, value]) => (
        <>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </>
      ))}
  </dl>
);

export const Tabs: FC<{ label: string; tabs: { href: string; text: string; current: boolean }[] }> = ({
  label,
  tabs,
}) => (
  <nav class="tabs" aria-label={label}>
    {tabs.map(({ href, text, current }) => (
      <a href={href} aria-current={current ? 'true' : undefined}>
        {text}
      </a>
    ))}
  </nav>
);

export const Blocks: FC<{ of: Block[] }> = ({ of }) => (
  <>
    {of.map((block) => {
      if ('fields' in block) return <Facts of={block.fields} />;
      if ('table' in block) return <Table head={block.table.columns.map(({ name }) => name)} rows={block.table.rows} />;
      if ('code' in block) return <pre>{block.code}</pre>;
      return 'text' in block || 'note' in block ? (
        <p class={'note' in block ? 'text muted' : 'text'}>{'note' in block ? block.note : block.text}</p>
      ) : null;
    })}
  </>
);

export function alertPath(name: string): string {
  return `/alerts/${encodeURIComponent(name)}`;
}

export const exceptionPath = ({ scope, key }: ExceptionRef): string => `/exceptions/${scope}/${key}`;

/** A value may be megabytes long, and a page shows a hundred rows. */
export function brief(value: string | null | undefined): Child {
  if (value === null || value === undefined) return <span class="muted">null</span>;
  // A date or a code would otherwise break at its hyphens.
  return /^[\w-]{1,16}$/.test(value) && value.includes('-') ? <span class="word">{value}</span> : cut(value, 300);
}
