import { setTimeout as lasting } from 'node:timers/promises';
import { vi } from 'vitest';
import { refusal } from '../harness/mailbox.ts';
import { SQL } from './dialects.ts';
import { MAIL_CONNECTIONS, persist } from './installation.ts';
import { Random } from './random.ts';

const ONE_WORKER = MAIL_CONNECTIONS;
const BOTH_WORKERS = 2 * MAIL_CONNECTIONS;
/** How long a fault waits for the moment that it aims at. */
const AIM = 12_000;

const aim = (condition) => vi.waitUntil(condition, { timeout: AIM, interval: 50 }).catch(() => undefined);

/** The mail server's side of the faults. It takes its time, so that a crash can find mail in flight. */
export class MailFaults {
  inHand = 0;
  toDrop = 0;
  deferring = false;

  constructor({ project: { mailbox }, proxies }, onMail) {
    mailbox.onRecipient = () => (this.deferring ? refusal(451, 'Try again later') : undefined);
    mailbox.onMail = async (mail) => {
      mail.arrivedAt = Date.now();
      onMail(mail);
      if (this.toDrop > 0) {
        this.toDrop--;
        mail.dropped = true;
        proxies.mail.cutWhere((said) => said.includes(mail.raw.subarray(-200).toString('latin1')));
      }
      this.inHand++;
      await lasting(150);
      this.inHand--;
    };
  }
}

const stall = ({ project }, seconds) => project.sql(SQL.stall, [seconds]).catch(() => {});

/** A long silence ends in a cut, since by then a client should have given up by itself. */
async function endSilence(links, { random, long }) {
  if (links.length === 0) return 'found no connection';
  const time = long && random.between(1, 4) === 1 ? random.between(25_000, 70_000) : random.between(2000, 10_000);
  const ending = time > 10_000 ? 'cut' : random.pick(['cut', 'resume']);
  await lasting(time);
  for (const link of links) link[ending]();
  return `${links.length} for ${time} ms, then ${ending}`;
}

const quiet = (name, repeats) => ({
  weight: 2,
  repeats,
  cause: (scene) => endSilence(scene.proxies[name].silence(), scene),
});

const quietAtCommit = (name, pattern, delivered, repeats = 0) => ({
  weight: 3,
  repeats,
  async cause(scene) {
    // Nothing else tests the marks so surely, so it outwaits other faults that keep all work from committing.
    const links = await scene.proxies[name].silenceAt(pattern, { delivered, patience: 90_000 });
    if (links.length === 0) return 'found no commit';
    await lasting(scene.random.between(500, 3000));
    links[0].cut();
  },
});

const freeze = (weight, low, high) => ({
  weight,
  repeats: ONE_WORKER,
  holds: 'worker',
  async cause({ workers, worker, mail, random }) {
    await aim(() => mail.inHand > 0);
    const time = random.between(low, high);
    workers[worker].child.kill('SIGSTOP');
    await lasting(time);
    workers[worker].child.kill('SIGCONT');
    return `worker ${worker} for ${time} ms`;
  },
});

const restart = (weight, name, signal, repeats) => ({
  weight,
  repeats,
  holds: name,
  cause: ({ installation, random }) => installation.restart(name, signal, () => lasting(random.between(0, 3000))),
});

const terminate = (weight, type) => ({
  weight,
  holds: 'operator',
  async cause({ project }) {
    await stall({ project }, 8);
    if (type === 'sweep') await project.temporal.schedule.getHandle('rowbell/sweep').trigger().catch(Boolean);
    const query = `WorkflowType = '${type}' and ExecutionStatus = 'Running'`;
    const found = await aim(async () => {
      const listed = project.temporal.workflow.list({ query })[Symbol.asyncIterator]();
      return (await listed.next().catch(() => lasting(500)))?.value;
    });
    if (!found) return 'found none running';
    const outcome = await project.temporalCli('workflow', 'terminate', '-w', found.workflowId).then(
      () => found.workflowId,
      () => 'found it ended, or Temporal away',
    );
    await stall({ project }, 0);
    return outcome;
  },
});

/**
 * `repeats` is how many mails a fault may leave with an unknown outcome. Faults that hold the same thing take turns.
 * One that missed its aim says what it "found".
 */
const KINDS = {
  'kill a worker': {
    weight: 10,
    repeats: ONE_WORKER,
    holds: 'worker',
    async cause({ installation, workers, worker, mail }) {
      await aim(() => mail.inHand > 0);
      await workers[worker].stop('SIGKILL');
      await installation.startWorker(worker);
      return `worker ${worker}`;
    },
  },
  'freeze a worker': freeze(4, 1000, 8000),
  'freeze a worker past its leases': freeze(4, 16_000, 22_000),
  'restart PostgreSQL': restart(3, 'postgres', undefined, BOTH_WORKERS),
  'stop PostgreSQL immediately': restart(3, 'postgres', 'SIGQUIT', BOTH_WORKERS),
  ...(SQL.server === 'mariadb' && {
    'restart MariaDB': restart(3, 'mariadb'),
    'kill MariaDB': restart(3, 'mariadb', 'SIGKILL'),
  }),
  'restart Temporal': restart(1, 'temporal'),
  'kill Temporal': restart(1, 'temporal', 'SIGKILL'),
  'drop SMTP after DATA': {
    weight: 5,
    holds: 'mail',
    async cause({ mail, random }) {
      const count = random.between(1, 3);
      mail.toDrop = count;
      await aim(() => mail.toDrop === 0);
      const dropped = count - mail.toDrop;
      mail.toDrop = 0;
      return dropped > 0 ? `${dropped} mails` : 'found no mail';
    },
  },
  'defer SMTP': {
    weight: 4,
    holds: 'mail',
    async cause({ mail, random }) {
      mail.deferring = true;
      await lasting(random.between(3000, 10_000));
      mail.deferring = false;
    },
  },
  'take Slack away': {
    weight: 3,
    holds: 'slack',
    async cause({ slack, random }) {
      slack.onCall = (_, response) => response.destroy();
      slack.disconnect();
      await lasting(random.between(3000, 10_000));
      slack.onCall = () => false;
    },
  },
  'silence the store': quiet('store', BOTH_WORKERS),
  'silence the source': quiet('source'),
  'silence Temporal': quiet('temporal'),
  'silence SMTP': quiet('mail', BOTH_WORKERS),
  "lose the answer to an action's commit": quietAtCommit('source', SQL.actionCommit, true),
  "lose the relay's commit": quietAtCommit('source', SQL.relayCommit, false),
  "lose the answer to the store's commit": quietAtCommit(
    'store',
    /insert into rowbell\.(actions|replies).*commit\0$/s,
    true,
  ),
  'terminate a check': terminate(5, 'check'),
  'terminate a request': terminate(2, 'response'),
  'terminate a delivery': terminate(2, 'delivery'),
  'terminate the sweep': terminate(1, 'sweep'),
  'open a maintenance window': {
    weight: 3,
    holds: 'operator',
    async cause({ project, random }) {
      await stall({ project }, 8);
      await aim(() =>
        (SQL.dialect === 'mysql'
          ? project.context.source('shop').sessionsAtWork(false)
          : project.activeQueries()
        ).catch(() => 0),
      );
      // Other faults may cut either command short. An operator would go on to end the window regardless.
      const status = await project.json('maintenance', 'start', '--grace', '1s').catch(() => undefined);
      await stall({ project }, 0);
      await lasting(random.between(0, 3000));
      const ending = Date.now();
      await persist(() => project.json('maintenance', 'end'));
      return `${status ? `${status.aborted.length} checks aborted` : 'its start was cut short'}; ending it took ${Date.now() - ending} ms`;
    },
  },
};

export const KIND_COUNT = Object.keys(KINDS).length;

/** Each kind once, and then kinds by weight. The seed fixes the plan, though not what each fault happens to hit. */
function plan(seed, count) {
  const random = new Random(seed, 'plan');
  const weighted = Object.entries(KINDS).flatMap(([name, { weight }]) => Array(weight).fill(name));
  const more = Array.from({ length: Math.max(0, count - KIND_COUNT) }, () => random.pick(weighted));
  return random.shuffled([...random.shuffled(Object.keys(KINDS)).slice(0, count), ...more]);
}

/** Causes the faults, overlapping, and returns when each began and ended. */
export async function causeFaults(installation, mail, { seed, count, say }) {
  const long = count > KIND_COUNT;
  const turns = new Map();
  const faults = [];
  for (const [index, name] of plan(seed, count).entries()) {
    const random = new Random(seed, `fault ${index}`);
    const { holds, repeats = 0, cause } = KINDS[name];
    const worker = random.between(0, 1);
    const held = holds === 'worker' ? `worker ${worker}` : (holds ?? index);
    const fault = Promise.resolve(turns.get(held)).then(async () => {
      const from = Date.now();
      const outcome = await cause({ ...installation, installation, mail, random, worker, long });
      const to = Date.now();
      say(`${index + 1}. ${name}, over ${((to - from) / 1000).toFixed(1)} s${outcome ? `: ${outcome}` : ''}`);
      return { name, from, to, repeats, missed: /^found/.test(outcome) };
    });
    // It is awaited below, with the rest.
    fault.catch(() => {});
    turns.set(held, fault);
    faults.push(fault);
    await lasting(long ? random.between(1000, 9000) : random.between(500, 3000));
  }
  await Promise.allSettled(faults);
  return Promise.all(faults);
}
