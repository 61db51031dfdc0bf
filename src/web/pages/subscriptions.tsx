import { HTTPException } from 'hono/http-exception';
import { UsageError } from '../../base/problem.ts';
import { FieldError } from '../../operations/find.ts';
import {
  describeRow,
  preferencesOf,
  type SubscriptionLine,
  setPreferences,
  subscribe,
  subscriptions,
  unsubscribe,
  watchesOpenTo,
} from '../../operations/subscriptions.ts';
import { linked } from '../columns.tsx';
import { Field, Form, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { Card, Heading } from '../parts.tsx';
import { formOf, isOperator, me, routes, type Visit } from '../visit.ts';

const LOCALES = ['en-GB', 'en-US', 'de-DE', 'de-CH', 'fr-FR', 'fr-CA', 'es-ES', 'es-MX', 'sv-SE'];

const rowPath = (watch: string, key: string): string =>
  `/subscribe/${encodeURIComponent(watch)}/${encodeURIComponent(key)}`;

/** Before the row is looked up, so that nobody learns which rows exist. */
async function allowedRow(
  c: Visit,
  { watch = '', key = '' }: Record<string, string | undefined> = c.req.param(),
): Promise<{ watch: string; key: string }> {
  if (!isOperator(c) && !(await watchesOpenTo(c.var.context, me(c))).includes(watch))
    throw new HTTPException(403, { message: 'You may not subscribe to this yourself. An operator can do it for you.' });
  return { watch, key };
}

export const subscriptionPages = routes()
  .get('/me/subscriptions', async (c) => {
    const { context } = c.var;
    const [lines, preferences, watches] = await Promise.all([
      subscriptions(context, me(c), Number.MAX_SAFE_INTEGER),
      preferencesOf(context, me(c)),
      watchesOpenTo(context, isOperator(c) ? undefined : me(c)),
    ]);
    const { view } = await listOf<SubscriptionLine>(c, {
      id: 'subscriptions',
      items: lines,
      empty: 'You follow no row.',
      columns: [
        linked(
          'Row',
          ({ watch, key }) => `${watch} ${key}`,
          ({ watch, key }) => (watches.includes(watch) ? rowPath(watch, key) : undefined),
        ),
        { name: 'Columns', value: ({ columns }) => columns?.join(', ') ?? 'all' },
        { name: 'By mail', value: ({ email }) => (email ? 'yes' : 'no') },
        {
          name: '',
          cell: ({ watch, key }) => (
            <Post to="/me/unsubscribe" fields={{ watch, key }}>
              Unsubscribe
            </Post>
          ),
        },
      ],
    });
    return page(
      c,
      'Subscriptions',
      <>
        <Heading title="Subscriptions" />
        <Card title="Rows that you follow">{view}</Card>
        <div class="columns">
          {watches.length > 0 && (
            <Card title="Follow a row">
              <Form to="/subscribe">
                <Field label="In" name="watch" options={watches.map((name) => [name, name])} />
                <Field label="With the key" name="key" required />
                <Submit>Find</Submit>
              </Form>
            </Card>
          )}
          <Card title={<span id="zone">Language and time zone</span>}>
            <Form to="/me/preferences">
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
            </Form>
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
  .post('/subscribe', async (c) => {
    const { get } = await formOf(c);
    const { watch, key } = await allowedRow(c, { watch: get('watch'), key: get('key') });
    await describeRow(c.var.context, watch, key, me(c)).catch((error) => {
      throw error instanceof UsageError ? new FieldError('key', error.message) : error;
    });
    return c.redirect(rowPath(watch, key), 303);
  })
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
          <Form to={rowPath(watch, key)} class="stack">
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
          </Form>
        </Card>
      </>,
    );
  })
  .post('/subscribe/:watch/:key', async (c) => {
    const { watch, key } = await allowedRow(c);
    const form = await formOf(c);
    const columns = form.all('column');
    if (columns.length === 0) throw new UsageError('Choose at least one column.');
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
