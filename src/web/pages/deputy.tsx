import { NotFound, UsageError } from '../../base/problem.ts';
import { delegate, delegateOwn, delegations, undelegate } from '../../operations/delegations.ts';
import { preferencesOf } from '../../operations/subscriptions.ts';
import { page } from '../layout.tsx';
import { Card, Field, Heading, Post, Table, Time } from '../parts.tsx';
import type { Form, Visit, Visitor } from '../visit.ts';
import { formOf, me, routes } from '../visit.ts';

/** An operator sees everyone's, and may set one for anyone. */
async function deputyPage(c: Visit, failed?: { problem: string; form: Form }): Promise<Response> {
  const { operator } = c.var.visitor as Visitor;
  const lines = await delegations(c.var.context, operator ? undefined : me(c));
  const typed = (name: string): string | undefined => failed?.form.get(name);
  return page(
    c,
    'Deputy',
    <>
      <Heading
        title="Deputy"
        lead="While you are away, your deputy gets your requests too, and answers on your behalf."
      />
      <Card title="Now and to come">
        <Table
          empty="You have no deputy, and are nobody's."
          head={['Person', 'Deputy', 'From', 'Until', '']}
          rows={lines.map(({ person, deputy, from, until }) => [
            person,
            deputy,
            <Time at={from} />,
            <Time at={until} />,
            (operator || person === me(c)) && (
              <Post to="/me/deputy/end" kind="danger" fields={{ person }}>
                End
              </Post>
            ),
          ])}
        />
      </Card>
      <Card title="Name a deputy">
        {failed && (
          <p class="banner bad" role="alert">
            {failed.problem}
          </p>
        )}
        <form method="post" action="/me/deputy" class="inline">
          {operator && <Field label="For" name="person" type="email" value={typed('person') ?? me(c)} required />}
          <Field label="Deputy's address" name="to" type="email" value={typed('to')} required />
          <Field label="First day (default: now)" name="from" type="date" value={typed('from')} />
          <Field label="Last day" name="until" type="date" value={typed('until')} required />
          <button type="submit" class="primary">
            Delegate
          </button>
        </form>
      </Card>
    </>,
    failed ? 400 : 200,
  );
}

const personIn = (c: Visit, form: Form): string => (c.var.visitor?.operator && form.get('person')) || me(c);

export const deputyPages = routes()
  .get('/me/deputy', (c) => deputyPage(c))
  .post('/me/deputy', async (c) => {
    const { context, visitor } = c.var;
    const form = await formOf(c);
    const { timezone } = await preferencesOf(context, me(c));
    const wish = { to: form.get('to') ?? '', from: form.get('from'), until: form.get('until') ?? '', zone: timezone };
    try {
      await (visitor?.operator ? delegate(context, personIn(c, form), wish, me(c)) : delegateOwn(context, me(c), wish));
    } catch (error) {
      if (error instanceof UsageError) return deputyPage(c, { problem: error.message, form });
      throw error;
    }
    return c.redirect('/me/deputy', 303);
  })
  .post('/me/deputy/end', async (c) => {
    await undelegate(c.var.context, personIn(c, await formOf(c)), me(c)).catch((error) => {
      // The form was sent twice.
      if (!(error instanceof NotFound)) throw error;
    });
    return c.redirect('/me/deputy', 303);
  });
