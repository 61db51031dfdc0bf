import { expect, test } from 'vitest';
import { BIN, run } from '../test/harness/base-project.ts';
import { folder } from '../test/harness/files.ts';
import { inTurns, report, seconds } from './measure.ts';

test.each([30, 365])('rowbell test plays %i days of a daily alert', async (days) => {
  const dir = folder({
    'rowbell.yaml': { admin: 'ops@example.com', sources: { shop: {} } },
    'alerts/daily.yaml': {
      schedule: { cron: '0 9 * * *' },
      query: 'select current_date as day',
      key: 'day',
      actions: { email: { to: 'ann@example.com', subject: '{{ day }}' } },
    },
    'tests/daily.yaml': { now: '2027-03-01', steps: [{ wait: `${days}d`, expect: { mail: { count: days } } }] },
  });
  const [time] = await inTurns(3, () =>
    seconds(async () => expect(await run(process.execPath, [BIN, '-C', dir, 'test'])).toMatchObject({ code: 0 })),
  );
  report(`rowbell test, ${days} days with a mail each`, `${time.toFixed(1)} s`, days === 30 ? time < 10 : undefined);
});
