import { expect, test } from 'vitest';
import { commandCost, projectOf, report } from './measure.ts';

const query = `select g as invoice_id, 'Customer ' || g % 5000 as customer, (g % 100000 / 100.0)::numeric(12, 2) as total,
  date '2027-01-01' + g % 365 as due from generate_series(1, :rows) g`;

test('a workbook of a million rows', async () => {
  const email = { to: 'ann@example.com', attach: 'xlsx' };
  const project = await projectOf({
    alerts: { all: { inputs: { rows: { type: 'integer' } }, query, actions: { level: 'summary', email } } },
  });
  await project.serve();
  for (const rows of [100_000, 1_000_000]) {
    const { id } = await project.check('all', { inputs: { rows: String(rows) } });
    const [action] = (await project.waitForStatus(id, 'succeeded')).ledger;
    const { time, memory, stdout } = await commandCost(project, 'attachment', action.id);
    expect(String(stdout.subarray(0, 2))).toBe('PK');
    report(
      `a workbook of ${rows} rows`,
      `${time} s, in ${memory} MB, for ${Math.round(stdout.length / 1e6)} MB`,
      memory < 500,
    );
  }
});
