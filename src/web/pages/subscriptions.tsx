import { HTTPException } from 'hono/http-exception';
import {
  describeRow,
  preferencesOf,
  setPreferences,
  subscribe,
  subscriptions,
  unsubscribe,
  watchesOpenTo,
} from '../../operations/subscriptions.ts';
import { page } from '../layout.tsx';
import { Card, Field, Heading, Older, PAGE_SIZE, Post, Table } from '../parts.tsx';
import { formOf, me, pageBefore, routes, type Visit } from '../visit.ts';

const LOCALES = ['en-GB', 'en-US', 'de-DE', 'de-CH', 'fr-FR', 'fr-CA', 'es-ES', 'es-MX', 'sv-SE'];

const rowPath = (watch: string, key: string): string =>
  `/subscribe/${encodeURIComponent(watch)}/${encodeURIComponent(key)}`;

/** Before the row is looked up, so that nobody learns which rows exist. */
async function allowedRow(c: Visit): Promise<{ watch: string; key: string }> {
  const { watch = '', key = '' } = c.req.param() as Record<string, string>;
  if (!c.var.visitor?.operator && !(await watchesOpenTo(c.var.context, me(c))).includes(watch))
    throw new HTTPException(403, { message: 'You may not subscribe to this yourself. An operator can do it for you.' });
  return { watch, key };
}

export const subscriptionPages = routes()
  .get('/me/subscriptions', async (c) => {
    const { context, visitor } = c.var;
    const [lines, preferences, watches] = await Promise.all([
      subscriptions(context, me(c), PAGE_SIZE, pageBefore(c)),
      preferencesOf(context, me(c)),
      watchesOpenTo(context, visitor?.operator ? undefined : me(c)),
    ]);
    const rows = lines.map(({ watch, key, columns, email }) => [
      watches.includes(watch) ? (
        <a href={rowPath(watch, key)}>
          {watch} {key}
        </a>
      ) : (
        `${watch} ${key}`
      ),
      columns?.join(', ') ?? 'all',
      email ? 'yes' : 'no',
      <Post to="/me/unsubscribe" fields={{ watch, key }}>
        Unsubscribe
      </Post>,
    ]);
    return page(
      c,
      'Subscriptions',
      <>
        <Heading title="Subscriptions" />
        <Card title="Rows that you follow">
          <Table head={['Row', 'Columns', 'By mail', '']} rows={rows} empty="You follow no row." />
          <Older url={c.req.url} rows={lines} />
        </Card>
        <div class="columns">
          {watches.length > 0 && (
            <Card title="Follow a row">
              <form class="inline" action="/subscribe">
                <label class="field">
                  <span>In</span>
                  <select name="watch">
                    {watches.map((name) => (
                      <option>{name}</option>
                    ))}
                  </select>
                </label>
                <Field label="With the key" name="key" required />
                <button type="submit">Find</button>
              </form>
            </Card>
          )}
          <Card title="Language and time zone">
            <form class="inline" method="post" action="/me/preferences">
              <Field label="Language and region" name="locale" value={preferences.locale} list="locales" />
              <Field label="Time zone" name="timezone" value={preferences.timezone} list="zones" />
              <button type="submit">Save</button>
              <datalist id="locales">
                {LOCALES.map((tag) => (
                  <option value={tag}>{new Intl.DisplayNames(tag, { type: 'language' }).of(tag)}</option>
                ))}
              </datalist>
              <datalist id="zones">
                {Intl.supportedValuesOf('timeZone').map((zone) => (
                  <option value={zone} />
                ))}
              </datalist>
            </form>
          </Card>
        </div>
      </>,
    );
  })
  .post('/me/preferences', async (c) => {
    const form = await formOf(c);
    await setPreferences(c.var.context, me(c), { locale: form.get('locale'), timezone: form.get('timezone') });
    return c.redirect('/me/subscriptions', 303);
  })
  .post('/me/unsubscribe', async (c) => {
    const form = await formOf(c);
    await unsubscribe(c.var.context, form.get('watch') ?? '', form.all('key')[0] ?? '', me(c));
    return c.redirect('/me/subscriptions', 303);
  })
  .get('/subscribe', (c) => c.redirect(rowPath(c.req.query('watch') || '-', c.req.query('key') || '-')))
  .get('/subscribe/:watch/:key', async (c) => {
    const { watch, key } = await allowedRow(c);
    const { title, columns, subscription } = await describeRow(c.var.context, watch, key, me(c));
    const chosen = subscription ? subscription.columns : c.req.query('columns')?.split(',');
    return page(
      c,
      `Follow ${title}`,
      <>
        <Heading
          title={`Follow ${title}`}
          above={['/me/subscriptions', 'Subscriptions']}
          lead="Each change comes to your stream."
        />
        <Card>
          <form method="post" action={rowPath(watch, key)}>
            <fieldset>
              <legend>Tell me of changes to</legend>
              {columns.map(({ name, label }) => (
                <label class="tick">
                  <input type="checkbox" name="column" value={name} checked={chosen?.includes(name) ?? true} /> {label}
                </label>
              ))}
            </fieldset>
            <label class="tick">
              <input type="checkbox" name="email" checked={subscription?.email} /> Mail me too
            </label>
            <p>
              <button type="submit" class="primary">
                {subscription ? 'Save' : 'Subscribe'}
              </button>
            </p>
          </form>
        </Card>
      </>,
    );
  })
  .post('/subscribe/:watch/:key', async (c) => {
    const { watch, key } = await allowedRow(c);
    const form = await formOf(c);
    const columns = form.all('column');
    if (columns.length === 0) throw new HTTPException(400, { message: 'Choose at least one column.' });
    const all = (await describeRow(c.var.context, watch, key, me(c))).columns.every(({ name }) =>
      columns.includes(name),
    );
    await subscribe(c.var.context, watch, key, {
      user: me(c),
      columns: all ? undefined : columns,
      email: form.get('email') !== undefined,
    });
    return c.redirect('/me/subscriptions', 303);
  });
