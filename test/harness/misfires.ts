// One story of missed due times, for real and for virtual time.
import { expect } from 'vitest';

const STRATEGIES = ['skip', 'once', 'all'];
const iso = (time) => new Date(time).toISOString();

export const statuses = async (project, alert) =>
  (await project.history(alert)).toSorted((a, b) => a.scheduled_for - b.scheduled_for).map(({ status }) => status);

/** Three due times under each strategy. */
export function threeTimes(starts, apart) {
  const alertFor = (misfire) => ({
    schedule: {
      every: `${apart}ms`,
      starts: iso(starts),
      ends: iso(starts + 2 * apart),
      misfire: { threshold: '1s', ...misfire },
    },
    query: 'select 1 where false',
    actions: [],
  });
  return {
    ...Object.fromEntries(STRATEGIES.map((strategy) => [strategy, alertFor({ strategy })])),
    halting: alertFor({ strategy: 'skip', then: 'pause' }),
  };
}

export async function expectNoneOneAndAll(project) {
  await expect.poll(() => statuses(project, 'skip')).toEqual(['misfired', 'misfired', 'misfired']);
  await expect.poll(() => statuses(project, 'once')).toEqual(['misfired', 'misfired', 'succeeded']);
  await expect.poll(() => statuses(project, 'all')).toEqual(['succeeded', 'succeeded', 'succeeded']);
  await expect.poll(() => project.context.workflows.schedules.describe('halting')).toMatchObject({ paused: true });
  for (const name of STRATEGIES) expect(await project.mailbox.waitFor(`${name} misfired`)).toHaveLength(1);
}
