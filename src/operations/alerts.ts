import PQueue from 'p-queue';
import { UsageError } from '../base/problem.ts';
import { parseElapsed } from '../base/time.ts';
import { type Alert, peopleIn, sourcesOf } from '../definitions/alert/alert.ts';
import { isRowBind } from '../definitions/alert/event.ts';
import { missingInputs } from '../definitions/alert/inputs.ts';
import type { Context } from '../engine/context.ts';
import { makePlan } from '../engine/upkeep/plans.ts';
import { pausesInTemporal, setPauses } from '../engine/upkeep/schedules.ts';
import { splitKey } from '../rules/keys.ts';
import { silencedKey } from '../rules/silences.ts';
import { type AlertRecord, listAlerts } from '../store/alerts.ts';
import { type CheckRecord, latestChecks, listHistory } from '../store/checks.ts';
import { now } from '../store/clock.ts';
import { openCounts } from '../store/exception-lists.ts';
import { scopesOf } from '../store/exceptions.ts';
import { endSilence, type Silence, setSilence, silencedAlerts, silencesOf } from '../store/silences.ts';
import { alertNamed, asUsage, readFutureTime } from './find.ts';
import { nextTimes, whenInWords } from './timetable.ts';
import { why } from './why.ts';

export interface AlertLine {
  name: string;
  description?: string;
  state: 'active' | 'paused' | 'failing' | 'disabled';
  paused: boolean;
  failing_since: Date | null;
  schedule: string;
  /** Whether it runs on changes. */
  event: boolean;
  last_checked: Date | null;
  last_check: Pick<CheckRecord, 'id' | 'status' | 'exceptions' | 'error'> | null;
  /** Its open exceptions, under its own inputs. */
  open: number;
  /** While it is failing, its last check that failed. */
  failure?: Pick<CheckRecord, 'id' | 'error'>;
  owner: string[];
  next: Date[];
  silences: Silence[];
}

/** What is read once for all alerts. */
interface Standing {
  latest: Map<number, CheckRecord>;
  open: Map<number, number>;
  silenced: Set<number>;
  time: number;
}

async function alertLine(
  context: Context,
  record: AlertRecord,
  paused: boolean,
  { latest, open, silenced, time }: Standing,
): Promise<AlertLine> {
  const last = latest.get(record.id);
  const [failed] = record.failing_since
    ? await listHistory(context.store, { alert: record.name, status: ['failed'], limit: 1 })
    : [];
  const alert = await context.revision(record.revision_id);
  const state = alert.enabled ? (paused ? 'paused' : record.failing_since ? 'failing' : 'active') : 'disabled';
  return {
    name: record.name,
    description: alert.description,
    state,
    paused,
    failing_since: record.failing_since,
    schedule: whenInWords(alert),
    event: alert.event !== undefined,
    last_checked: record.last_checked,
    last_check: last ? { id: last.id, status: last.status, exceptions: last.exceptions, error: last.error } : null,
    open: open.get(record.id) ?? 0,
    failure: failed && { id: failed.id, error: failed.error },
    owner: peopleIn(alert.owner, alert.lists),
    next: alert.enabled && !paused ? nextTimes(alert, time, 3, record.last_run?.getTime()) : [],
    silences: silenced.has(record.id) ? await silencesOf(context.store, record.id) : [],
  };
}

/** With `askTemporal`, a pause made there shows within seconds. The store's copy of the flag may be a minute old. */
export async function alertLines(context: Context, askTemporal: boolean, only?: string): Promise<AlertLine[]> {
  const { store } = context;
  const [checks, open, silenced, time] = await Promise.all([
    latestChecks(store),
    openCounts(store),
    silencedAlerts(store),
    now(store),
  ]);
  const standing = { latest: new Map(checks.map((check) => [check.alert_id, check])), open, silenced, time };
  const records = only === undefined ? await listAlerts(context.store) : [(await alertNamed(context, only)).record];
  const pauses = askTemporal ? await pausesInTemporal(context, records).catch(() => undefined) : undefined;
  return new PQueue({ concurrency: 8 }).addAll(
    records.map((record) => () => alertLine(context, record, pauses?.get(record.name) ?? record.paused, standing)),
  );
}

export const statesOf = ({ state, silences }: AlertLine): string[] =>
  silences.some(({ key }) => key === null) ? [state, 'silenced'] : [state];

export interface AlertDetail extends AlertLine, Pick<Alert, 'source' | 'queue'> {
  query?: string;
  key: string[];
  /** What a check or a dry run can be given. */
  inputs: { name: string; type: string; hint?: string; required: boolean }[];
}

export async function showAlert(context: Context, name: string): Promise<AlertDetail> {
  const { record, alert } = await alertNamed(context, name);
  const [line] = await alertLines(context, false, name);
  const { queue, query } = alert;
  const parts = Object.entries(alert.with ?? {}).map(
    ([part, each]) => `-- ${part}, in ${each.source}\n${each.query.text}`,
  );
  const required = missingInputs(alert, {});
  const own = Object.entries(alert.inputs).map(([each, input]) => ({
    name: each,
    type: input.type,
    hint: context.redact(input.default ?? ''),
    required: required.includes(each),
  }));
  const changed = [...new Set(query?.binds.map((bind) => bind.name).filter(isRowBind))].map((bind) => ({
    name: bind,
    type: record.capture?.types[bind.slice(4)] ?? 'text',
    required: false,
  }));
  return {
    ...(line as AlertLine),
    source: sourcesOf(alert).join(', ') || undefined,
    queue,
    query: query && context.redact([...parts, query.text].join('\n\n')),
    key: alert.sets[0]?.key ?? [],
    inputs: [...own, ...changed],
  };
}

export interface PauseOptions {
  alert?: string;
  all?: boolean;
  at?: string;
}

export async function pauseOrResume(
  context: Context,
  kind: 'pause' | 'resume',
  options: PauseOptions,
  by: string,
): Promise<{ alerts: string[]; at?: Date; plan?: number }> {
  if ((options.alert === undefined) === !options.all) throw new UsageError(`Name one alert to ${kind}, or pass --all.`);
  const record = options.alert === undefined ? undefined : (await alertNamed(context, options.alert)).record;
  const at = await readFutureTime(context, options.at);
  if (!at) return { alerts: await setPauses(context, record?.id, kind === 'pause', by) };
  const { id } = await makePlan(context, at.getTime(), { kind, alert: record?.id }, by);
  return { alerts: record ? [record.name] : [], at, plan: id };
}

/** A duration of 0 ends the silence. */
export async function silence(
  context: Context,
  name: string,
  { key, duration }: { key?: string; duration: string },
  by: string,
): Promise<Silence & { alert: string; warning?: string }> {
  const { record, alert } = await alertNamed(context, name);
  const time = await now(context.store);
  const until = new Date(time + asUsage('--for', () => parseElapsed(duration)));
  let found = true;
  if (key !== undefined) {
    const [set] = alert.sets.filter((each) => each.key.length > 0);
    if (!set) throw new UsageError(`${name} has no "key", so it can only be silenced as a whole.`);
    // A key that cannot be read would silence nothing, and nobody would know.
    if (alert.sets.every((each) => each.key.length === set.key.length)) asUsage('--key', () => splitKey(key, set.key));
    const isEnding = until.getTime() <= time;
    found = isEnding || (await why(context, name, key)).some(({ status }) => status !== 'never-found');
  }
  const made = { key: key ?? null, until, actor: by };
  const scopes = await scopesOf(context.store, record.id);
  const exceptionsOf = (each: Silence): string[] =>
    scopes.flatMap(
      ({ id, action_set, columns }) =>
        silencedKey(each, id, alert.keys[action_set] ?? [], columns, alert.timezone) ?? [],
    );
  // One key has several spellings, and a shorter silence must end the others, and its snoozes.
  const replaced = (await silencesOf(context.store, record.id)).filter((each) =>
    exceptionsOf(each).some((hash) => exceptionsOf(made).includes(hash)),
  );
  await setSilence(context.store, record.id, made, replaced);
  const warning = `No check of ${name} has found the key ${key}. If it is mistyped, this silences nothing.`;
  return { alert: name, ...made, ...(!found && { warning }) };
}

export async function unsilence(context: Context, name: string, id: string): Promise<void> {
  await endSilence(context.store, (await alertNamed(context, name)).record.id, id);
}
