import type { Child } from 'hono/jsx';
import { isAddress } from '../../base/addresses.ts';
import { alertLines } from '../../operations/alerts.ts';
import { actionsList } from '../../operations/history.ts';
import { requestsList } from '../../operations/requests.ts';
import { type FoundException, findExceptionsBy, MOST_HITS } from '../../operations/search.ts';
import { messagesListing } from '../../store/exception-lists.ts';
import { ACTIONS, ALERTS, ago, alertColumn, linked, pairs, REQUESTS, status } from '../columns.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { Card, exceptionPath, Heading } from '../parts.tsx';
import { me, routes, seesAll, type Visit } from '../visit.ts';
import { mentions } from './alerts.tsx';
import { OWN_REQUEST } from './me.tsx';

const size = 20;

async function exceptionsCard(c: Visit, text: string): Promise<[Child, string | false]> {
  const { found, isCut, keysOnly } = await findExceptionsBy(c.var.context, text);
  const { view, any } = await listOf<FoundException>(c, {
    id: 'exceptions',
    items: found,
    size,
    columns: [
      linked<FoundException>('Exception', ({ label }) => label, exceptionPath),
      alertColumn(),
      status('Status', (each) => each.status),
      ago('First seen', ({ first_seen }) => first_seen),
      { name: 'Row', value: ({ values }) => pairs(values) },
    ],
  });
  const card = any && (
    <Card title="Exceptions">
      {isCut && <p class="muted">More than {MOST_HITS} have this in them. Type more of it to find the others.</p>}
      {view}
    </Card>
  );
  return [
    card,
    keysOnly.length > 0 &&
      `Only whole keys were looked for in ${keysOnly.join(', ')}, where there are too many exceptions to read.`,
  ];
}

async function searchAll(c: Visit, text: string): Promise<[Child[], string | false]> {
  const { context } = c.var;
  const address = isAddress(text) ? text.toLowerCase() : undefined;
  const [alerts, [exceptions, note], requests, messages] = await Promise.all([
    alertLines(context, false).then((all) =>
      listOf(c, {
        id: 'alerts',
        size,
        columns: ALERTS,
        items: all.filter((alert) => mentions(alert, text) || alert.owner.includes(address ?? '')),
      }),
    ),
    exceptionsCard(c, text),
    listOf(c, {
      id: 'requests',
      size,
      columns: REQUESTS,
      items: requestsList(context, address ? { everAsked: address } : { text }),
    }),
    listOf(c, {
      id: 'messages',
      size,
      columns: ACTIONS,
      items: address ? actionsList(context, messagesListing(address)) : [],
    }),
  ]);
  return [
    [
      alerts.any && <Card title="Alerts">{alerts.view}</Card>,
      exceptions,
      requests.any && <Card title="Requests">{requests.view}</Card>,
      messages.any && <Card title="Messages">{messages.view}</Card>,
    ],
    note,
  ];
}

async function searchOwn(c: Visit, text: string): Promise<[Child[], false]> {
  const columns = [OWN_REQUEST, ...REQUESTS.filter(({ name }) => /Status|Deadline/.test(name))];
  const { view, any } = await listOf(c, {
    id: 'requests',
    columns,
    items: requestsList(c.var.context, { answerer: me(c), text }),
  });
  return [[any && <Card title="Your requests">{view}</Card>], false];
}

export const searchPages = routes().get('/search', async (c) => {
  const text = c.req.query('q')?.trim().toWellFormed() ?? '';
  const [cards, note] = text ? await (seesAll(c) ? searchAll : searchOwn)(c, text) : [[], false];
  const wanted = seesAll(c) ? 'a key, any part of a row, an address or an alert' : 'a part of its subject';
  return page(
    c,
    'Search',
    <>
      <Heading title={text ? `Search for “${text}”` : 'Search'} />
      {cards}
      {!cards.some(Boolean) && (
        <Card>
          <p class="empty">
            {text && 'Nothing was found. '}You can search for {wanted}.
          </p>
        </Card>
      )}
      {text && seesAll(c) && (
        <p class="muted">
          {note} Of resolved exceptions and of messages, only the latest are read; a whole key is found however old it
          is.
        </p>
      )}
    </>,
  );
});
