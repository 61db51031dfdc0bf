import { hash } from 'node:crypto';
import { bareAddresses, expandLists } from '../../base/addresses.ts';
import { type Path, Problem } from '../../base/problem.ts';
import type { Look } from '../../templates/values.ts';
import { type Calendar, resolveCalendars } from '../schedule/calendar.ts';
import { resolveSchedule, type Schedule } from '../schedule/schedule.ts';
import { type Environment, type Unset, unfilledIn } from '../yaml/environment.ts';
import { parseWith, within } from '../yaml/parse.ts';
import { type Action, actionsOf, type Entry, followUpsOf, isMessage, isRequest } from './action.ts';
import { type AlertFile, alertSchema, OPERATIONS } from './alert-schema.ts';
import { type StoredFiles, storedFiles, withPartials } from './files.ts';
import { type Inputs, missingInputs, readInput, readInputs, type WithInputs } from './inputs.ts';
import { readActions, readEntries } from './read-actions.ts';
import { checkRecipients, readStatement, type Setting } from './setting.ts';
import { sharedSchema } from './shared.ts';
import { bindsName, type Dialect, type Queries } from './statement.ts';

/** An alert as a revision stores it: as written, with `${NAME}` not filled in, and all it needs from its project. */
export interface Definition extends StoredFiles {
  name: string;
  file: unknown;
  shared: unknown;
  ics: Record<string, string>;
  /** Absent for a suite, which queries nothing. */
  source?: string;
  /** Of those of its sources that are not PostgreSQL. */
  dialects?: Record<string, Dialect>;
}

export interface ActionSet {
  /** Empty for an alert that has no `action_sets`. */
  name: string;
  path: Path;
  inputs: Inputs;
  key: string[];
  /** The milliseconds after the first, second… report, of which the last repeats. 0 is always, and infinity is never. */
  repeat: number[];
  entries: Entry[];
  /** Whether exceptions are remembered from one check to the next. Without a key, the whole row identifies one. */
  remembers: boolean;
}

export interface Alert
  extends Omit<
      AlertFile,
      'schedule' | 'actions' | 'action_sets' | 'key' | 'repeat' | 'error_actions' | 'inputs' | keyof Queries
    >,
    Queries,
    Look {
  name: string;
  locale: string;
  queue: string;
  schedule?: Schedule;
  inputs: WithInputs['inputs'];
  /** Those that are enabled, in order. */
  sets: ActionSet[];
  /** The key of every action set, enabled or not, by its name. */
  keys: Record<string, string[]>;
  errorActions: Action[];
  actions: Map<string, Action>;
  lists: Record<string, string[]>;
  /** The calendar that deadlines in business days follow. */
  calendar?: Calendar;
  calendars: Record<string, Calendar>;
  unset: Unset[];
}

export const CHECK_BINDS: Record<string, string> = { scheduled_for: 'timestamptz', last_checked: 'timestamptz' };

/** The addresses in entries that hold no template: an owner, `notify.to`, `admin`. */
export function peopleIn(entries: string[], lists: Record<string, string[]>): string[] {
  return bareAddresses(expandLists(entries, lists));
}

function readSets(file: AlertFile, alert: Alert, reading: Omit<Setting, 'lists' | 'timezone' | 'all'>): void {
  const setting = { ...reading, lists: alert.lists, timezone: alert.timezone, all: alert.actions };
  const shared = readEntries(file.actions ?? [], ['actions'], setting);
  const sets = file.action_sets ?? [{ name: '', inputs: {}, enabled: true }];
  if (sets.length === 0) throw new Problem(['action_sets'], '"action_sets" needs at least one.');
  for (const [index, set] of sets.entries()) {
    const path = file.action_sets ? ['action_sets', index] : [];
    if (Object.hasOwn(alert.keys, set.name))
      throw new Problem([...path, 'name'], `two action sets are named "${set.name}".`);
    if (!set.actions && !file.actions)
      throw new Problem(path, '"actions" is missing. To only record exceptions, write "actions: []".');
    const entries = set.actions ? readEntries(set.actions, [...path, 'actions'], setting) : shared;
    const key = [...new Set(set.key ?? file.key ?? [])];
    const written = set.repeat ?? file.repeat;
    const ladder = entries.find((entry) => entry.type === 'escalate');
    if (ladder && !Number.isFinite(written?.[0])) {
      throw new Problem(
        [...ladder.path, 'escalate'],
        '"escalate" climbs a step at each report, so it needs "repeat", such as "repeat: 7d".',
      );
    }
    if (key.length === 0 && !file.event && file.lookback > 0 && bindsName(alert, 'last_checked')) {
      throw new Problem(
        ['query'],
        ':last_checked reaches back by "lookback", so rows are found twice. Add a "key" to absorb that.',
      );
    }
    const snoozing = actionsOf(entries)
      .flatMap((action) => [action, ...followUpsOf(action)])
      .find((action) => isMessage(action) && action.message.snooze);
    if (snoozing && key.length === 0)
      throw new Problem([...snoozing.path, 'email', 'snooze'], '"snooze" needs a "key", to know the exception again.');
    if (file.when_changed.length > 0 && key.length === 0)
      throw new Problem(['when_changed'], '"when_changed" needs a "key", to know the exception again.');
    const inKey = file.when_changed.find((name) => key.includes(name));
    if (inKey)
      throw new Problem(
        ['when_changed'],
        `"${inKey}" is in the "key", so a change to it makes another exception. Take it out of one of the two.`,
      );
    const repeat = written ?? [key.length > 0 ? Number.POSITIVE_INFINITY : 0];
    const follows = actionsOf(entries).some((action) => action.level === 'resolved' || isRequest(action));
    const remembers =
      !file.event &&
      (key.length > 0 || repeat.some((gap) => gap > 0) || file.confirm > 1 || ladder !== undefined || follows);
    const inputs = within([...path, 'inputs'], () => readInputs(alert, set.inputs));
    alert.keys[set.name] = key;
    if (set.enabled) alert.sets.push({ name: set.name, path, inputs, key, repeat, entries, remembers });
  }
  const errorSetting = {
    ...setting,
    fixed: { level: 'error', place: 'error_actions' },
    extras: { error: 'text' },
  } as const;
  alert.errorActions = readActions(file.error_actions, ['error_actions'], errorSetting);
}

/** A lapse only produces rows: from there on it is a query with the key `series`. */
function withLapse(file: AlertFile): AlertFile {
  if (!file.lapse) return file;
  const clash =
    (['query', 'key', 'event'] as const).find((key) => file[key] !== undefined) ??
    (file.action_sets?.some((set) => set.key) && 'action_sets');
  if (clash) throw new Problem([clash], '"lapse" replaces "query" and "key", and needs no "event". Remove this.');
  return { ...file, query: file.lapse.query, key: ['series'] };
}

/** An event is over once it has been seen, so nothing that follows an exception through time applies. */
function checkEvent(file: AlertFile, alert: Alert): void {
  const refuse = (path: Path, what: string): never => {
    throw new Problem(path, `${what} does not apply to an event alert, which sees each change once.`);
  };
  if (file.event?.on.length === 0) throw new Problem(['event', 'on'], `"on" needs one of: ${OPERATIONS.join(', ')}.`);
  if (file.event?.columns && !file.event.on.includes('update'))
    throw new Problem(['event', 'columns'], '"columns" chooses among updates. Add update to "on".');
  for (const key of ['schedule', 'lapse', 'with', 'key', 'repeat'] as const)
    if (file[key] !== undefined) refuse([key], `"${key}"`);
  if (file.confirm > 1) refuse(['confirm'], '"confirm"');
  if (file.resolve_after > 0) refuse(['resolve_after'], '"resolve_after"');
  for (const [index, set] of (file.action_sets ?? []).entries()) {
    for (const key of ['key', 'repeat'] as const)
      if (set[key] !== undefined) refuse(['action_sets', index, key], `"${key}"`);
  }
  for (const action of alert.actions.values()) {
    if (action.level === 'resolved') refuse([...action.path, 'level'], 'the level "resolved"');
    if (isRequest(action) && action.responses.withdrawWhenResolved)
      refuse([...action.path, 'responses', 'withdraw_when_resolved'], '"withdraw_when_resolved"');
  }
}

// Many alerts share the same calendars, and one recurring event can take half a second to expand.
const resolved = new Map<string, Record<string, Calendar>>();

function calendarsOf(...given: Parameters<typeof resolveCalendars>): Record<string, Calendar> {
  const key = hash('sha256', JSON.stringify(given));
  if (!resolved.has(key)) resolved.set(key, resolveCalendars(...given));
  return resolved.get(key) as Record<string, Calendar>;
}

/** Throws `Problem` or `Problems`, with paths in the alert's file. */
export function compileAlert(definition: Definition, environment: Environment, files = storedFiles(definition)): Alert {
  const unset: Unset[] = [];
  const shared = parseWith(sharedSchema, environment.expand(definition.shared, unset));
  const file = withLapse(parseWith(alertSchema, environment.expand(withPartials(definition.file, files), unset)));
  const { timezone, lists } = shared;
  const calendars = calendarsOf(shared.calendars, definition.ics, timezone);
  const rule = file.schedule;
  const schedule =
    rule === undefined ? undefined : within(['schedule'], () => resolveSchedule(rule, { ...shared, calendars }));
  if (definition.source && !file.query) throw new Problem([], '"query" is missing.');
  if (file.timeout <= 0) throw new Problem(['timeout'], '"timeout" must be longer than 0.');
  checkRecipients(file.owner, ['owner'], lists);
  checkRecipients(file.notify.to, ['notify', 'to'], lists);
  const template = [...file.owner, ...file.notify.to].find((entry) => entry.includes('{{'));
  if (template)
    throw new Problem(
      [file.owner.includes(template) ? 'owner' : 'notify'],
      'a notice has no row, so this takes addresses and lists, not templates.',
    );

  const inputs: Alert['inputs'] = {};
  for (const [name, input] of Object.entries(file.inputs)) {
    if (name in CHECK_BINDS) throw new Problem(['inputs', name], `:${name} is set by Rowbell. Choose another name.`);
    const value =
      input.default === undefined
        ? undefined
        : readInput(input.type, input.default, ['inputs', name, 'default'], timezone);
    inputs[name] = { ...input, default: value };
  }
  const dialectOf = (source = ''): Dialect => definition.dialects?.[source] ?? 'postgres';
  const dialect = file.with ? 'postgres' : dialectOf(definition.source);
  const parts = Object.entries(file.with ?? {}).map(
    ([name, { source, query }]) =>
      [name, { source, query: readStatement(query, dialectOf(source), ['with', name, 'query']) }] as const,
  );
  const isAmbiguous = file.source === undefined && new Set(parts.map(([, { source }]) => source)).size > 1;
  const alert: Alert = {
    ...file,
    query:
      file.query === undefined
        ? undefined
        : readStatement(file.query, dialect, file.lapse ? ['lapse', 'query'] : ['query']),
    with: file.with && Object.fromEntries(parts),
    name: definition.name,
    source: definition.source,
    locale: file.locale ?? shared.locale,
    queue: file.queue ?? (file.event ? 'events' : 'checks'),
    timezone,
    lists,
    schedule,
    inputs,
    calendars,
    calendar: schedule?.businessCalendar ?? calendars[shared.calendar ?? ''],
    sets: [],
    keys: {},
    errorActions: [],
    actions: new Map(),
    unset,
  };
  readSets(file, alert, {
    source: isAmbiguous ? undefined : definition.source,
    dialect,
    dialectOf,
    files,
    expand: (text) => environment.expand(text, unset, ['actions']) as string,
  });
  if (file.event) checkEvent(file, alert);
  const [missing] = schedule || file.event ? missingInputs(alert, {}) : [];
  if (missing)
    throw new Problem(
      ['inputs', missing],
      `nobody is there to give "${missing}" when the alert runs by itself. Give it a default.`,
    );
  return alert;
}

/** The first variable that this part of an alert needs, and that is not set in this process. */
export function unsetIn(alert: Alert, part: unknown): string | undefined {
  if (alert.unset.length === 0) return undefined;
  const text = JSON.stringify(part ?? '', (key, value) => (key === 'pictures' || key === 'attach' ? undefined : value));
  return unfilledIn(text, alert.unset)[0]?.name;
}

function sourcesRead({ source, with: parts, actions }: Alert): string[] {
  const own = parts ? Object.values(parts).map((part) => part.source) : [source];
  const looks = [...actions.values()].map((action) =>
    isRequest(action) ? action.responses.recheck?.source : undefined,
  );
  return [...new Set([...own, ...looks].flatMap((each) => each ?? []))];
}

export const sourcesWritten = ({ actions }: Alert): string[] => [
  ...new Set([...actions.values()].flatMap((action) => (action.type === 'sql' ? action.source : []))),
];

export const sourcesOf = (alert: Alert): string[] => [...new Set([...sourcesRead(alert), ...sourcesWritten(alert)])];

export function queuesOf(alert: Alert): string[] {
  return [...new Set([alert.queue, ...[...alert.actions.values()].flatMap((action) => action.queue ?? [])])];
}
