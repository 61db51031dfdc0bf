import { NotFound } from '../../base/problem.ts';
import { delegate, delegateOwn, delegations, undelegate } from '../../operations/delegations.ts';
import { Field, Form, Post, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import { Card, Heading } from '../parts.tsx';
import type { Posted, Visit } from '../visit.ts';
import { formOf, isOperator, me, routes, seesAll } from '../visit.ts';

/** An operator sees everyone's, and may set one for anyone. */
async function deputyPage(c: Visit): Promise<Response> {
  const operator = isOperator(c);
  const lines = await delegations(c.var.context, seesAll(c) ? undefined : me(c));
  const { view } = await listOf(c, {
    id: 'deputies',
    items: lines,
    empty: "You have no deputy, and are nobody's.",
    columns: [
      { name: 'Person', value: ({ person }) => person },
      { name: 'Deputy', value: ({ deputy }) => deputy },
      { name: 'From', value: ({ from }) => from },
      { name: 'Until', value: ({ until }) => until },
      {
        name: '',
        cell: ({ person }) =>
          (operator || person === me(c)) && (
            <Post to="/me/deputy/end" kind="danger" fields={{ person }}>
              End
            </Post>
          ),
      },
    ],
  });
  return page(
    c,
    'Deputy',
    <>
      <Heading
        title="Deputy"
        lead="While you are away, your deputy gets your requests too, and answers on your behalf."
      />
      <Card title="Now and to come">{view}</Card>
      <Card title="Name a deputy">
        <Form to="/me/deputy">
          {operator && <Field label="For" name="person" type="email" value={me(c)} required />}
          <Field label="Deputy's address" name="to" type="email" required />
          <Field label="First day (default: now)" name="from" type="date" />
          <Field label="Last day" name="until" type="date" required />
          <Submit kind="primary">Delegate</Submit>
        </Form>
      </Card>
    </>,
  );
}

const personIn = (c: Visit, form: Posted): string => (isOperator(c) && form.get('person')) || me(c);

export const deputyPages = routes()
  .get('/me/deputy', (c) => deputyPage(c))
  .post('/me/deputy', async (c) => {
    const { context, zone } = c.var;
    const form = await formOf(c);
    const wish = { to: form.get('to') ?? '', from: form.get('from'), until: form.get('until') ?? '', zone };
    await (isOperator(c) ? delegate(context, personIn(c, form), wish, me(c)) : delegateOwn(context, me(c), wish));
    return c.redirect('/me/deputy', 303);
  })
  .post('/me/deputy/end', async (c) => {
    await undelegate(c.var.context, personIn(c, await formOf(c)), me(c)).catch((error) => {
      // It has ended already.
      if (!(error instanceof NotFound)) throw error;
    });
    return c.redirect('/me/deputy', 303);
  });
