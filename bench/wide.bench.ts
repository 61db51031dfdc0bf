import { expect, test } from 'vitest';
import { checkTime, freshWorker, peak, projectOf, report } from './measure.ts';

test('2,000 rows of 1 MB', async () => {
  const project = await projectOf({
    seed: "create table notes as select g as id, repeat('x', 1000000) as note from generate_series(1, 2000) g",
    alerts: {
      wide: {
        query: 'select * from notes',
        key: 'id',
        limits: { actions: 2000 },
        actions: { email: { to: 'ann@example.com', subject: 'Note {{ id }}', body: '{{ note | size }}' } },
      },
    },
  });
  const { server } = await freshWorker(project);
  const time = await checkTime(project, 'wide');
  expect(project.mailbox.mails).toHaveLength(2000);
  report('2,000 rows of 1 MB, with a mail each', `${time.toFixed(0)} s, in ${peak(server)} MB`, peak(server) <= 700);
});
