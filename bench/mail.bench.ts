import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { folder } from '../test/harness/files.ts';
import { freePort } from '../test/harness/replies.ts';
import { answerOf, checkTime, inTurns, peak, program, projectOf, report, reportGrowth, startSink } from './measure.ts';

const ALERTMANAGER = '/usr/bin/prometheus-alertmanager';
const orders = (count) =>
  `select g as id, 'rep' || g % 50 || '@example.com' as rep, g * 1.25 as amount, 'Customer ' || g as customer from generate_series(1, ${count}) g`;

function mailing(sink) {
  const late = {
    inputs: { count: { type: 'integer' } },
    limits: { actions: 100_000 },
    query: orders(':count'),
    key: 'id',
    repeat: 'always',
    actions: { email: { to: '{{ rep }}', subject: 'Order {{ id }} is late' } },
  };
  return projectOf({ settings: { mail: { url: sink.url } }, alerts: { late } });
}

/** Each sends so many mails, and gives its seconds. */
async function contenders(delay) {
  const sink = await startSink(delay);
  const project = await mailing(sink);
  const sent = async (count) => expect(await sink.ask('take')).toHaveLength(count);
  const ours = async (count) => {
    const time = await checkTime(project, 'late', { inputs: { count: String(count) } });
    await sent(count);
    return time;
  };
  const script = async (count) => {
    const time = await answerOf(program('plain-script', project.sourceUrl, sink.url, orders(count)));
    await sent(count);
    return time;
  };
  return { ours, script, server: await project.serve() };
}

async function compare(work, count, { ours, script }) {
  const [theirs, time] = await inTurns(
    3,
    () => script(count),
    () => ours(count),
  );
  report(
    work,
    `${Math.round(count / time)}/s against the script's ${Math.round(count / theirs)}/s (${(theirs / time).toFixed(2)}×)`,
    theirs / time >= 1,
  );
  return time;
}

test('20,000 detail mails', async () => {
  const both = await contenders(0);
  const small = { time: await both.ours(2000), memory: peak(both.server) };
  const time = await compare('20,000 mails', 20_000, both);
  reportGrowth('mails', small, { time, memory: peak(both.server) });
});

test('2,000 mails to a server that takes 20 ms for each', async () => {
  await compare('2,000 mails of 20 ms', 2000, await contenders(20));
});

async function alertmanager(sink, port, dir) {
  const flags = [
    `--config.file=${dir}/config.yaml`,
    `--storage.path=${dir}/data`,
    `--web.listen-address=127.0.0.1:${port}`,
    '--cluster.listen-address=',
  ];
  const child = spawn(ALERTMANAGER, flags, { stdio: 'ignore' });
  onTestFinished(() => child.kill('SIGKILL'));
  const body = JSON.stringify(
    Array.from({ length: 2000 }, (_, index) => ({ labels: { alertname: 'late', id: String(index + 1) } })),
  );
  await expect.poll(() => fetch(`http://127.0.0.1:${port}/-/ready`).then(({ ok }) => ok)).toBe(true);
  const halfway = sink.ask({ until: 1000 });
  void fetch(`http://127.0.0.1:${port}/api/v2/alerts`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  }).catch(() => {});
  await halfway;
  return child;
}

test('2,000 mails with kill -9 halfway', async () => {
  const sink = await startSink();
  const project = await mailing(sink);
  const tally = async (who, before, target) => {
    const subjects = [...before, ...(await sink.ask('take'))].map(([subject]) => subject);
    const distinct = new Set(subjects).size;
    report(
      `kill -9, ${who}`,
      `${subjects.length - distinct} duplicates, ${2000 - distinct} lost`,
      target ? distinct === 2000 && subjects.length <= 2005 : undefined,
    );
  };
  const killed = async (child) => {
    child.kill('SIGKILL');
    await once(child, 'exit');
    return sink.ask('take');
  };

  const { child } = await project.serve();
  const [{ id }] = await Promise.all([project.ask('late', { inputs: { count: '2000' } }), sink.ask({ until: 1000 })]);
  let before = await killed(child);
  await project.serve();
  await project.waitForStatus(id, 'succeeded');
  await tally('Rowbell', before, true);

  const script = () => program('plain-script', project.sourceUrl, sink.url, orders(2000));
  const first = script();
  await sink.ask({ until: 1000 });
  before = await killed(first);
  await answerOf(script());
  await tally('the script', before);

  if (!existsSync(ALERTMANAGER)) return report('kill -9, Alertmanager', 'not installed');
  const email = {
    to: 'ann@example.com',
    from: 'alerts@example.com',
    smarthost: `127.0.0.1:${sink.port}`,
    require_tls: false,
    html: '<p>Late</p>',
    text: 'Late',
    headers: { Subject: 'Order {{ .CommonLabels.id }}' },
  };
  const dir = folder({
    'config.yaml': {
      route: { receiver: 'mail', group_by: ['id'], group_wait: '0s' },
      receivers: [{ name: 'mail', email_configs: [email] }],
    },
  });
  const port = await freePort();
  before = await killed(await alertmanager(sink, port, dir));
  await alertmanager(sink, port, dir);
  const after = [];
  await expect
    .poll(async () => after.push(...(await sink.ask('take'))) && new Set(after.map(([subject]) => subject)).size)
    .toBe(2000);
  await tally('Alertmanager', [...before, ...after]);
});
