// What must be true afterwards, seen as a user sees it: in the mailbox, in the source and from commands.
// Each check returns what it counted. They are soft, so that one run shows all that is wrong.

import { expect } from 'vitest';
import { NOTE, SQL } from './dialects.ts';
import { CONDUCTS, DIRECTORS, REASON, recordsIn } from './load.ts';

/** A mail that arrived this long before a fault may still have been unrecorded. */
const SLACK = 3000;

const same = (actual, expected, message) => expect.soft(actual.toSorted(), message).toEqual(expected.toSorted());
const column = async (project, query) => (await project.sql(query)).map((row) => String(Object.values(row)[0]));

/** One of each Message-ID, so a mail that was made twice still shows as two. */
const distinct = (mails) => [...new Map(mails.map((mail) => [mail.messageId, mail])).values()];
const mailed = ({ mailbox }, word) =>
  distinct(mailbox.about(new RegExp(`^${word} \\d`))).map(({ subject }) => subject.split(' ')[1]);

async function dueTimes({ project, load, history }) {
  const { starts, tick } = load;
  const due = (first) =>
    Array.from({ length: Math.floor((load.stoppedAt - first) / tick) + 1 }, (_, index) => first + index * tick);
  const owed = (times) => times.filter((time) => time <= load.stoppedAt);
  const linesOf = (name) => history.filter(({ alert }) => alert === name);
  const timesOf = ({ scheduled_for, due_times }) =>
    Array.from({ length: due_times }, (_, index) => Date.parse(scheduled_for) + index * tick);

  for (const [name, first] of Object.entries(starts))
    same(owed(linesOf(name).flatMap(timesOf)), due(first), `each due time of ${name} has one line in history`);
  same(
    history
      .filter(({ alert, status }) => status !== 'succeeded' && (status !== 'misfired' || alert === 'ticks'))
      .filter(({ scheduled_for }) => Date.parse(scheduled_for) <= load.stoppedAt)
      .map(({ id, alert, status, error }) => `${alert} ${id} ${status}: ${error}`),
    [],
    'every check succeeded, or was covered by a later one',
  );
  const ticks = due(starts.ticks);
  const inMs = (seconds) => owed(seconds.map((second) => second * 1000));
  same(inMs(await column(project, `select ${SQL.epoch('at')} from ticks`)), ticks, 'SQL once for each tick');
  same(inMs(mailed(project, 'Tick')), ticks, 'one mail for each tick');
  return { checks: history.length, ticks: ticks.length };
}

/** Every row of a table was copied once and mailed once, exactly, and no other row was. */
async function rowsOf(project, table, word) {
  const row = "concat_ws('|', id, amount, day, at, note)";
  const copies = await column(project, `select ${row} from copies where alert = '${table}'`);
  same(copies, await column(project, `select ${row} from ${table}`), `SQL once for each of ${table}, exactly`);
  same(mailed(project, word), await column(project, `select id from ${table}`), `one mail for each of ${table}`);
  for (const { text, html } of project.mailbox.about(new RegExp(`^${word} \\d`))) {
    expect(text).toContain(`12345678901234567890.123456789 ${NOTE}`);
    expect(html).not.toContain("<b>O'Brien");
  }
  return copies.length;
}

async function exceptions({ project }) {
  const paid = await column(project, 'select id from invoices where paid');
  same(mailed(project, 'Paid'), paid, 'only what was paid resolved, and once');
  return { exceptions: await rowsOf(project, 'invoices', 'Invoice'), resolved: paid.length };
}

async function changes({ project, load }) {
  const [{ level }] = await project.sql('select level from gauges');
  const levels = Array.from({ length: level }, (_, index) => String(index + 1));
  const stream = await project.json('stream', '--user', 'sue@example.com');
  expect.soft(stream.map(({ changes }) => changes[0].new).reverse(), 'the stream, in order').toEqual(levels);
  same(
    distinct(project.mailbox.about('Gauge')).map(({ text }) => / to (-?\d+)/.exec(text)[1]),
    levels,
    'one mail for each change of the gauge',
  );
  return { changes: await rowsOf(project, 'moves', 'Move'), rollbacks: load.rollbacks, subscribed: level };
}

async function requests({ project, load }) {
  const orders = await project.sql("select concat(id) as id, conduct from orders where conduct <> 'voted'");
  const decisions = await project.sql(
    "select concat(id) as id, verdict, who, reason, at from decisions join orders using (id) where conduct <> 'voted'",
  );
  const listed = await project.json('requests');
  const ids = orders.map(({ id }) => id);
  const first = distinct(project.mailbox.about(/^Order \d+ (?!revised)/));
  same(
    first.map(({ subject }) => subject.split(' ')[1]),
    ids,
    'one request for each order',
  );
  const again = distinct(project.mailbox.about(/^Order \d+ revised/)).map(({ subject }) => subject.split(' ')[1]);
  same(
    again,
    orders.filter(({ id, conduct }) => conduct === 'revised' && again.includes(id)).map(({ id }) => id),
    'at most one more for an order that changed',
  );
  same(
    decisions.map(({ id }) => id),
    ids,
    'one ending for each request',
  );
  const silences = decisions.filter(({ verdict }) => verdict === 'silence').map(({ id }) => id);
  same(mailed(project, 'Unanswered'), silences, 'only silence is escalated');

  let late = 0;
  for (const { id, verdict, who, reason, at } of decisions) {
    const buyer = `buyer${id}@example.com`;
    const { conduct } = orders.find((order) => order.id === id);
    const request = listed.find(({ to }) => to.includes(buyer));
    const deadline = Date.parse(request.deadline);
    const meant = CONDUCTS[conduct]?.verdict;
    // A reply that was acknowledged only after the deadline may have been stored before it, or within the grace.
    const tooLate = meant && verdict === 'silence' && load.acknowledged.get(id)[0] > deadline;
    if (tooLate) late++;
    const expected =
      meant && !tooLate
        ? { verdict: meant, who: buyer, reason: meant === 'REJECT' ? REASON : null, status: 'answered' }
        : { verdict: 'silence', who: null, reason: null, status: 'expired' };
    expect
      .soft({ verdict, who, reason, status: request.status }, `order ${id}, whose buyer ${conduct}`)
      .toEqual(expected);
    if (verdict === 'silence') expect.soft(at.getTime(), `the expiry of order ${id}`).toBeGreaterThanOrEqual(deadline);
  }
  const kept = new Set(await recordsIn(project.store));
  same(
    [...load.records].filter((part) => !kept.has(part)),
    [],
    'no record has changed',
  );
  const outdated = listed.filter(({ carried_out }) => carried_out === false).length;
  return {
    outdated,
    records: load.records.size,
    requests: orders.length,
    answered: orders.length - silences.length,
    'answered too late': late,
  };
}

async function quorums({ project, installation: { slack } }) {
  const ids = await column(project, "select id from orders where conduct = 'voted'");
  const decisions = await project.sql(
    "select concat(id) as id, who from decisions join orders using (id) where conduct = 'voted'",
  );
  same(
    decisions.map(({ id, who }) => `${id}: ${who.split(' ').sort()}`),
    ids.map((id) => `${id}: ${[DIRECTORS.mails, DIRECTORS.clicks]}`),
    'one ending for each vote, by two different people',
  );
  // A post whose answer was lost cannot be found again, and is followed by one that can.
  const last = new Map(slack.posts.map((post) => [`${post.text} to ${post.to}`, post]));
  const open = [...last].filter(([, post]) => post.buttons().length > 0).map(([name]) => name);
  same(open, [], 'no Slack message keeps its buttons');
  for (const id of ids) expect.soft([...last.keys()]).toContain(`Vote ${id} to ${DIRECTORS.silent}`);
  return { votes: ids.length, 'Slack messages': last.size, 'posted twice': slack.posts.length - last.size };
}

/** Each repeat needs a cause: its earlier copy was dropped, or in flight in a fault that has not used up its bound. */
function duplicates({ project: { mailbox }, faults }) {
  const causes = faults.map((fault) => ({ ...fault })).sort((a, b) => a.to - b.to);
  const repeated = mailbox.mails.filter((mail, index) =>
    mailbox.mails.slice(index + 1).some(({ messageId }) => messageId === mail.messageId),
  );
  const unexplained = repeated.filter(({ dropped, arrivedAt }) => {
    if (dropped) return false;
    const cause = causes.find(
      ({ from, to, repeats }) => repeats > 0 && from - SLACK <= arrivedAt && arrivedAt <= to + SLACK,
    );
    if (cause) cause.repeats--;
    return !cause;
  });
  same(
    unexplained.map(({ subject, arrivedAt }) => `${subject}, at ${new Date(arrivedAt).toISOString()}`),
    [],
    'mail repeats only where its outcome was unknown',
  );
  return { mails: distinct(mailbox.mails).length, duplicates: repeated.length };
}

function failures({ project, installation, load, retried }) {
  for (const alert of new Set(retried.map((check) => check.alert))) {
    const told = project.mailbox.mails
      .filter(
        ({ subject, text }) =>
          subject.includes(`${alert} failed`) || (subject.includes('cannot be reached') && text.includes(alert)),
      )
      .flatMap(({ recipients }) => recipients);
    expect.soft(told, `who heard that ${alert} failed`).toContain('admin@example.com');
  }
  expect.soft(load.refused, 'a write or a reply that was refused').toBeUndefined();
  expect.soft(installation.crashes, 'workers that ended by themselves').toEqual([]);
  return { retried: retried.length };
}

export async function checkPromises(run) {
  const history = await run.project.json('history');
  const counts = {};
  for (const check of [dueTimes, exceptions, changes, requests, quorums, duplicates, failures])
    Object.assign(counts, await check({ ...run, history }));
  return counts;
}
