import { expect, onTestFinished, test } from 'vitest';
import { asking, Shop } from '../harness/shop.ts';

test('an alert on a foreign table is reported, looked at again, and written back', async () => {
  const shop = await Shop.start(
    {},
    { seed: 'create schema far; alter table orders set schema far; create extension postgres_fdw' },
  );
  const { project } = shop;
  onTestFinished(() => project.close());
  const { port, username, password } = new URL(project.sourceUrl);
  await project.sql(`create server far foreign data wrapper postgres_fdw options (host '127.0.0.1', port '${port}', dbname '${project.name}');
    create user mapping for current_user server far options (user '${username}', password '${password}');
    import foreign schema far from server far into public options (import_default 'true')`);
  await project.apply({ far: asking('far') });

  const order = await shop.ask('far');
  await order.set('total = 9000');
  await shop.reply(order.first, 'APPROVE');
  await order.mail('Not carried out: ');
  await shop.reply(await order.mail('', { nth: 2 }), 'APPROVE');
  await order.mail('Carried out: ');
  expect(await order.row()).toMatchObject({ status: 'approved' });
  await expect(
    project.apply({ changes: { event: { table: 'orders' }, query: 'select 1', actions: [] } }),
  ).rejects.toThrow('cannot be captured');
});
