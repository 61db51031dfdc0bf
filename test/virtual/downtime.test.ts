// What becomes of due times and deadlines that pass while Rowbell is not running, or is held.
import { describe, expect, onTestFinished, test } from 'vitest';
import { alertLines, pauseOrResume } from '../../src/operations/alerts.ts';
import { takeInMail } from '../../src/operations/inbound.ts';
import { endMaintenance, startMaintenance } from '../../src/operations/maintenance.ts';
import { requests } from '../../src/operations/requests.ts';
import { expectNoneOneAndAll, statuses, threeTimes } from '../harness/misfires.ts';
import { replyTo } from '../harness/replies.ts';
import { VirtualProject } from '../harness/virtual-project.ts';

const HOUR = 3_600_000;
const nothing = { query: 'select 1 where false', actions: [] };

async function applied(options) {
  const project = await VirtualProject.create(options);
  onTestFinished(() => project.close());
  await project.apply();
  return project;
}

describe('missed due times give none, one or all of their checks, by strategy', () => {
  test('when Rowbell was down', async () => {
    const project = await applied();
    await project.apply(threeTimes(project.now + HOUR, HOUR));
    await project.downtime('4h');
    await expectNoneOneAndAll(project);
  });

  test('when maintenance held them', async () => {
    const project = await applied();
    await project.apply(threeTimes(project.now + HOUR, HOUR));
    await startMaintenance(project.context, {}, 'tess');
    await project.wait('4h');
    expect(await project.history()).toEqual([]);
    await endMaintenance(project.context, [], 'tess');
    await project.settle();
    await expectNoneOneAndAll(project);
  });
});

test('a due time is on time up to its threshold, and misfires after it', async () => {
  const schedule = { every: '1h', misfire: { strategy: 'skip', threshold: '10m' } };
  const project = await applied({ alerts: { hourly: { ...nothing, schedule } } });
  for (const length of ['1h10m', '1h1s']) await project.downtime(length);
  expect(await statuses(project, 'hourly')).toEqual(['succeeded', 'misfired']);
});

test('5,000 missed times are accounted for with one check', async () => {
  const project = await applied({ alerts: { hourly: { ...nothing, schedule: { every: '1h' } } } });
  await project.downtime('5000h');
  expect(await project.history('hourly', 'succeeded')).toHaveLength(1);
  expect((await project.history('hourly', 'misfired')).reduce((sum, { due_times }) => sum + due_times, 0)).toBe(4999);
});

test('due times in a pause are skipped in one line, and are no misfires', async () => {
  const project = await applied({ alerts: { hourly: { ...nothing, schedule: { every: '1h' } } } });
  await pauseOrResume(project.context, 'pause', { alert: 'hourly' }, 'tess');
  await project.wait('5h30m');
  await pauseOrResume(project.context, 'resume', { alert: 'hourly' }, 'tess');
  await project.wait('30m');
  expect(await project.history('hourly')).toMatchObject([{ status: 'succeeded' }, { status: 'skipped', due_times: 5 }]);
  expect([project.mailbox.mails, await alertLines(project.context, true)]).toMatchObject([[], [{ state: 'active' }]]);
});

test('a deadline that passed while no reply could come in waits out the grace, in which one counts', async () => {
  const project = await applied({
    settings: { inbound: { address: 'replies@example.com', grace: '15m' } },
    alerts: {
      ask: {
        query: 'select generate_series(1, 2) as id',
        actions: {
          email: { to: 'ann@example.com', subject: 'Decide {{ id }}' },
          responses: { within: '1h', valid: { APPROVE: null } },
        },
      },
    },
  });
  const states = async () =>
    (await requests(project.context, { limit: 2 })).map(({ subject, status }) => `${subject} ${status}`).sort();
  await project.check('ask');
  await project.downtime('3h');
  await project.wait('14m');
  await takeInMail(project.context, 'http', await replyTo(project.mailbox.about('Decide 1')[0], 'APPROVE'), {});
  await project.wait('59s');
  expect(await states()).toEqual(['Decide 1 answered', 'Decide 2 open']);
  await project.wait('1s');
  expect(await states()).toEqual(['Decide 1 answered', 'Decide 2 expired']);
});
