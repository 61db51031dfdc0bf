import { HTTPException } from 'hono/http-exception';
import type { FC } from 'hono/jsx';
import { streamSSE } from 'hono/streaming';
import { isId } from '../../operations/find.ts';
import { markStreamRead, type StreamLine, stream, streamList, unreadCount } from '../../operations/stream.ts';
import { Post } from '../forms.tsx';
import { page } from '../layout.tsx';
import { type ListColumn, listOf, pageNumber } from '../list.tsx';
import { Card, Heading, PAGE_SIZE, Time, Zone } from '../parts.tsx';
import { formOf, me, routes, SIGNED_OUT, visitorOf } from '../visit.ts';

/** The browser then connects again. */
const LIVE_SECONDS = 120;
const LIVE_PER_PERSON = 10;
const listeners = new Map<string, number>();

const Entry: FC<{ line: StreamLine }> = ({ line }) => (
  <li class={line.read ? undefined : 'unread'}>
    <div class="row">
      <strong>
        {line.link ? (
          <a href={line.link} rel="noreferrer">
            {line.headline}
          </a>
        ) : (
          line.headline
        )}
      </strong>
      <span class="muted">
        <Time at={line.at} />
      </span>
    </div>
    {line.operation === 'notice' ? (
      <details>
        <summary>Details</summary>
        <pre>{line.text}</pre>
      </details>
    ) : (
      line.lines.map((text) => <div class="text">{text}</div>)
    )}
  </li>
);

const COLUMNS: ListColumn<StreamLine>[] = [
  { name: 'Time', sort: 'at', value: ({ at }) => at },
  { name: 'Watch', sort: 'watch', value: ({ watch }) => watch },
  { name: 'Headline', value: ({ headline }) => headline },
  { name: 'Details', value: ({ lines }) => lines.join('\n') },
  { name: 'Link', value: ({ link }) => link },
];

export const streamPages = routes()
  .get('/me/stream', async (c) => {
    // What is new belongs on top only here, and only here has all that is newest been seen.
    const { 'stream.sort': sort, 'stream.order': order } = c.req.query();
    const live = pageNumber(c, 'stream') === 1 && (!sort || (sort === 'at' && order === 'desc'));
    const newest = (lines: StreamLine[]): string => lines[0]?.id ?? '0';
    const { view, shown } = await listOf(c, {
      id: 'stream',
      items: await streamList(c.var.context, me(c)),
      columns: COLUMNS,
      draw: (lines) => (
        <>
          <ol id={live ? 'live' : undefined} class="stream" data-newest={newest(lines)} aria-live="polite">
            {lines.map((line) => (
              <Entry line={line} />
            ))}
          </ol>
          <p class="empty">{live ? 'Nothing has come yet.' : 'There is no more.'}</p>
        </>
      ),
    });
    return page(
      c,
      'Stream',
      <>
        <Heading title="Stream" lead="Changes to the rows that you follow, and notices for you, as they happen.">
          {live && (
            <noscript>
              <Post to="/me/stream/read" fields={{ through: newest(shown) }}>
                Mark as read
              </Post>
            </noscript>
          )}
        </Heading>
        <Card>{view}</Card>
      </>,
    );
  })
  .post('/me/stream/read', async (c) => {
    const through = (await formOf(c)).get('through') ?? '';
    if (!isId(through)) throw new HTTPException(400, { message: '"through" is the number of a message.' });
    await markStreamRead(c.var.context, me(c), through);
    return c.req.header('accept') === '*/*' ? c.body(null, 204) : c.redirect('/me/stream', 303);
  })
  .get('/me/stream/live', (c) => {
    const { context } = c.var;
    const person = me(c);
    const count = (change: number): unknown =>
      (listeners.get(person) ?? 0) + change > 0
        ? listeners.set(person, (listeners.get(person) ?? 0) + change)
        : listeners.delete(person);
    let after = c.req.query('after');
    if (after !== undefined && !isId(after))
      throw new HTTPException(400, { message: '"after" is the number of a message.' });
    if ((listeners.get(person) ?? 0) >= LIVE_PER_PERSON)
      throw new HTTPException(429, { message: `More than ${LIVE_PER_PERSON} pages are listening for you.` });
    c.header('X-Accel-Buffering', 'no');
    return streamSSE(c, async (events) => {
      count(1);
      try {
        for (let second = 0; second < LIVE_SECONDS && !events.aborted && !context.draining; second++) {
          if (!(await visitorOf(c))) return await events.writeSSE(SIGNED_OUT);
          for (const line of after === undefined
            ? []
            : (await stream(context, person, { after, limit: PAGE_SIZE })).reverse()) {
            after = line.id;
            await events.writeSSE({
              event: 'entry',
              id: line.id,
              data: String(
                <Zone.Provider value={c.var.zone}>
                  <Entry line={line} />
                </Zone.Provider>,
              ),
            });
          }
          await events.writeSSE({ event: 'unread', data: String(await unreadCount(context, person)) });
          await events.sleep(1000);
        }
      } catch (error) {
        context.warn(error, 'a live stream was cut off');
      } finally {
        count(-1);
      }
    });
  });
