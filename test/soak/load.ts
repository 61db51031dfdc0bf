import { setTimeout as pause } from 'node:timers/promises';
import { expect } from 'vitest';
import { replyTo, sendRaw } from '../harness/replies.ts';
import { SQL } from './dialects.ts';
import { persist } from './installation.ts';
import { Random } from './random.ts';

export const REASON = "l'été; drop table orders --";
const PAY =
  "update invoices set paid = true where id % 2 = 0 and id in (select id from copies where alert = 'invoices')";

// A fault can stall these queries and statements, to be sure of finding work in hand.
const STALLED = '(select stalled())';
const sql = (statement) => ({ sql: `${statement} ${SQL.from} where ${STALLED}`, timeout: '20s' });
const copy = (alert) => sql(`insert into copies select '${alert}', :id, :amount, :day, :at, :note`);
const mail = (subject, to = 'ann@example.com') => ({ email: { to, subject, body: 'Nothing more.' } });
const valuesMail = (subject) => ({ email: { to: 'ann@example.com', subject, body: '{{ amount }} {{ note }}' } });
const decide = (values) => sql(`insert into decisions (id, verdict, who, reason) select :id, ${values}`);

export const SHOP = { seed: SQL.seed, watches: { gauges: { table: 'gauges', title: 'Gauge', columns: ['level'] } } };

/** Slack knows the first two. */
export const DIRECTORS = { clicks: 'ines@example.com', silent: 'omar@example.com', mails: 'dana@example.com' };

function alertsFrom(starts, tick) {
  const every = (first, strategy) => ({
    schedule: {
      every: `${tick / 1000}s`,
      starts: new Date(first).toISOString(),
      misfire: { strategy, threshold: '15s' },
    },
    timeout: '20s',
  });
  return {
    ticks: {
      ...every(starts.ticks, 'all'),
      query: `select :scheduled_for as at, ${SQL.epoch(':scheduled_for')} as second ${SQL.from} where ${STALLED}`,
      actions: [sql('insert into ticks select :at'), mail('Tick {{ second }}')],
    },
    invoices: {
      ...every(starts.invoices, 'once'),
      query: `select id, amount, day, at, note from invoices where not paid and ${STALLED}`,
      key: 'id',
      actions: [valuesMail('Invoice {{ id }}'), copy('invoices'), { ...mail('Paid {{ id }}'), level: 'resolved' }],
    },
    orders: {
      ...every(starts.orders, 'once'),
      query: `select id, conduct from orders where ${STALLED}`,
      key: 'id',
      actions: [
        {
          ...mail('Order {{ id }} {{ conduct }}', 'buyer{{ id }}@example.com'),
          if: "conduct != 'voted'",
          responses: {
            within: '15s',
            valid: {
              APPROVE: { actions: decide("'APPROVE', :responder, null") },
              REJECT: { variables: { reason: { required: true } }, actions: decide("'REJECT', :responder, :reason") },
            },
            no_response: [decide("'silence', null, null"), mail('Unanswered {{ id }}')],
          },
        },
        {
          slack: { to: Object.values(DIRECTORS), text: 'Vote {{ id }}' },
          if: "conduct == 'voted'",
          responses: {
            within: '1h',
            valid: { APPROVE: { needs: 2, actions: decide(`'APPROVE', ${SQL.joined(':responders')}, null`) } },
          },
        },
      ],
    },
    moves: {
      event: { table: 'moves', on: 'insert', batch: `${tick / 2000}s` },
      timeout: '20s',
      query: `select :new.id as id, :new.amount as amount, :new.day as day, :new.at as at, :new.note as note ${SQL.from} where ${STALLED}`,
      actions: [copy('moves'), valuesMail('Move {{ id }}')],
    },
  };
}

/** What each kind of buyer sends back, in order, and the verdict that it should bring. */
export const CONDUCTS = {
  approves: { replies: [['APPROVE']], verdict: 'APPROVE' },
  rejects: { replies: [[`REJECT reason="${REASON}"`]], verdict: 'REJECT' },
  wavers: { replies: [['APPROVE'], ['REJECT reason="on second thoughts"']], verdict: 'APPROVE' },
  silent: { replies: [] },
  quotes: { replies: [['']] },
  hedges: { replies: [['APPROVE\n\nbut only at half the price']] },
  // Its row changes before the reply, and the request that follows gets none.
  outdated: { replies: [['APPROVE']] },
  stranger: { replies: [['APPROVE', { from: 'mallory@example.org' }]] },
  robot: { replies: [['APPROVE', { headers: { 'Auto-Submitted': 'auto-replied' } }]] },
};

/** What was sent, and how each request ended. A message that its server refuses is rightly taken away again. */
export async function recordsIn(store) {
  const { rows } = await store.query(`
    select (id, request_id, subject, md5(text), md5(html), at)::text as part from rowbell.messages where accepted
    union all select (id, status, response, responder, variables, ended_at)::text from rowbell.requests where status <> 'open'`);
  return rows.map(({ part }) => part);
}

/** The users: they write to the source, and answer requests. It is modest, so that two cores keep up. */
export class Load {
  /** By order, when each of its replies was acknowledged. */
  acknowledged = new Map();
  /** Each part of a request's record, as it was ever seen. */
  records = new Set();
  rollbacks = 0;
  sending = 0;
  #stopped = false;
  #writers = [];

  /** `slowness` stretches every interval. */
  constructor({ project, inboundPort, slack }, seed, slowness) {
    for (const person of [DIRECTORS.clicks, DIRECTORS.silent]) slack.addUser(person);
    slack.onPost = (post) => post.to === DIRECTORS.clicks && this.#click(post);
    Object.assign(this, { project, inboundPort, slack, seed, slowness, tick: 10_000 * slowness });
  }

  async start() {
    const { project } = this;
    const first = Math.ceil(Date.now() / 1000) * 1000 + 5000;
    this.starts = { ticks: first, orders: first + this.tick * 0.2, invoices: first + this.tick * 0.6 };
    await project.apply(alertsFrom(this.starts, this.tick));
    // Times that passed before their alert was applied are not owed.
    for (const { name, scheduled_since } of (await project.store.query('select * from rowbell.alerts')).rows)
      while (this.starts[name] < scheduled_since) this.starts[name] += this.tick;
    await project.json('subscribe', 'gauges', '1', '--user', 'sue@example.com', '--email');
    const conducts = new Random(this.seed, 'conducts').shuffled([...Object.keys(CONDUCTS), 'voted']);
    let orders = 0;
    this.#repeat('invoices', 2000, () => project.sql('insert into invoices (day) values (default)'));
    this.#repeat('payments', 5000, () => project.sql(PAY));
    this.#repeat('orders', 5000, () =>
      project.sql('insert into orders (conduct) values ($1)', [conducts[orders++ % conducts.length]]),
    );
    this.#repeat('auditor', 2000, async () => {
      for (const part of await recordsIn(project.store).catch(() => [])) this.records.add(part);
    });
    this.#repeat('gauge', 6000, () => project.sql('update gauges set level = level + 1'));
    this.#repeat('moves', 2500, () => project.sql('insert into moves (day) values (default)'));
    // It commits after changes that were made later.
    this.#repeat('late moves', 5000, () =>
      this.#transaction(
        `insert into moves (day) values (default); savepoint s; insert into moves (note) values ('undone'); rollback to savepoint s;
         ${SQL.sleep}(2); commit`,
      ),
    );
    this.#repeat('rollbacks', 4000, () =>
      this.#transaction(
        `insert into moves (note) values ('undone'); update gauges set level = -1; ${SQL.sleep}(0.3); rollback`,
      ),
    );
  }

  async #transaction(statements) {
    await this.project.sql(`begin; ${statements}`);
    this.rollbacks++;
  }

  /** The source's own tables say which writes committed, so one that a restart cuts off needs no note. */
  #repeat(name, pace, write) {
    const random = new Random(this.seed, name);
    const writer = async () => {
      while (!this.#stopped) {
        await write().catch((error) => {
          if (error.severity === 'ERROR') this.refused = error;
        });
        await pause(this.slowness * random.between(pace / 2, pace * 1.5));
      }
    };
    this.#writers.push(writer());
  }

  /** Twice at once, and again for as long as Slack shows no acknowledgement. One that was acknowledged must count. */
  async #click(post) {
    this.sending++;
    const twice = () => Promise.all([1, 2].map(() => this.slack.click(post, 'APPROVE', post.to, 3000)));
    await persist(async () => expect((await twice()).some(Boolean)).toBe(true)).catch((error) => {
      this.refused ??= error;
    });
    this.sending--;
  }

  /** Answers a request, once, however often it arrives. */
  async read(mail) {
    const [, id, conduct = 'approves'] = /^(?:Order|Vote) (\d+)(?: (\w+))?$/.exec(mail.subject) ?? [];
    if (!id || this.acknowledged.has(id)) return;
    const times = [];
    this.acknowledged.set(id, times);
    this.sending++;
    await pause(new Random(this.seed, `buyer ${id}`).between(0, 8000));
    if (conduct === 'outdated')
      await persist(() => this.project.sql("update orders set conduct = 'revised' where id = $1", [id]));
    for (const [words, more] of CONDUCTS[conduct].replies) {
      const raw = await replyTo(mail, words, more);
      const refusal = await persist(() =>
        sendRaw(this.inboundPort, raw).then(
          () => undefined,
          // As a mail server does, it gives up only on a 5xx.
          (error) => (error.responseCode >= 500 ? error : Promise.reject(error)),
        ),
      ).catch((error) => error);
      this.refused ??= refusal;
      times.push(Date.now());
    }
    this.sending--;
  }

  async stop() {
    if (this.#stopped) return;
    this.#stopped = true;
    await Promise.all(this.#writers);
    await this.project.sql(PAY);
    this.stoppedAt = Date.now();
  }
}
