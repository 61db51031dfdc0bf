// A test file, checked against its project, with the time of each step worked out.

import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { readText } from '../base/files.ts';
import { take, upTo } from '../base/iterables.ts';
import { at, type Path, Problem, suggest } from '../base/problem.ts';
import { parseTime } from '../base/time.ts';
import { DAY, SECOND } from '../base/wall-clock.ts';
import { sourcesOf } from '../definitions/alert/alert.ts';
import { missingInputs, readInputs } from '../definitions/alert/inputs.ts';
import { checkRecipients } from '../definitions/alert/setting.ts';
import { bindsName, type Dialect, parseStatement } from '../definitions/alert/statement.ts';
import { checksOf } from '../definitions/project/links.ts';
import { type AlertInFile, type Project, reading } from '../definitions/project/project.ts';
import { type Expectation, type TestFile, testSchema, type WrittenStep } from '../definitions/project/test-schema.ts';
import { parseWith, within } from '../definitions/yaml/parse.ts';
import { DefinitionError, YamlFile } from '../definitions/yaml/yaml-file.ts';
import { personNamed } from '../operations/find.ts';
import { addDuration, dueTimes } from '../rules/calendar/index.ts';
import { showTime } from '../templates/formats.ts';

const MOST_CHECKS = 10_000;
const LONGEST_WAIT = 3660 * DAY;
const VERBS = ['sql', 'wait', 'until', 'downtime', 'check', 'reply', 'pause', 'resume'] as const;

export interface Step extends WrittenStep {
  verb: (typeof VERBS)[number] | 'expect';
  /** The virtual time at its end. */
  end: number;
}

export interface Test {
  file: YamlFile;
  /** With only the alerts that take part. */
  project: Project;
  start: number;
  /** For each source that is used. One with no seed is empty. */
  seeds: Map<string, { file: string; script: string } | undefined>;
  steps: Step[];
}

function alertIn(alerts: AlertInFile[], name: string, path: Path, all = alerts): AlertInFile {
  const names = alerts.map(({ alert }) => alert.name);
  const found = alerts[names.indexOf(name)];
  if (found) return found;
  if (all.some(({ alert }) => alert.name === name))
    throw new Problem(path, `${name} takes no part in this test. Add it to "alerts".`);
  throw new Problem(path, `there is no alert "${name}". ${suggest(name, names)}`);
}

function takingPart({ alerts }: Project, names: string[] | undefined): AlertInFile[] {
  const chosen = new Set(names?.map((name, index) => alertIn(alerts, name, ['alerts', index])) ?? alerts);
  for (const { alert } of chosen) for (const action of checksOf(alert)) chosen.add(alertIn(alerts, action.alert, []));
  return alerts.filter((each) => chosen.has(each));
}

/** Where none is named: the one that the alerts use, or else the project's only one. */
function sourceIn({ alerts, settings }: Project, name: string | undefined, path: Path): string {
  const names = Object.keys(settings.sources);
  const used = [...new Set(alerts.flatMap(({ alert }) => sourcesOf(alert)))];
  const chosen = name ?? [used, names].find(({ length }) => length === 1)?.[0];
  if (chosen === undefined)
    throw new Problem(path, `say which source is meant, with "source". Choose from: ${names.join(', ')}.`);
  if (!names.includes(chosen)) throw new Problem(path, `there is no source "${chosen}". ${suggest(chosen, names)}`);
  return chosen;
}

function readSeeds(project: Project, file: YamlFile, { seed = {} }: TestFile, steps: Step[]): Test['seeds'] {
  const { dir, settings, alerts } = project;
  if (typeof seed === 'string' && new Set(alerts.flatMap(({ alert }) => sourcesOf(alert))).size > 1)
    throw new Problem(
      ['seed'],
      `its alerts use several sources, so say whose seed this is: "seed: {SOURCE: ${seed}}".`,
    );
  const own = typeof seed === 'string' ? { [sourceIn(project, undefined, ['seed'])]: seed } : seed;
  const used = [
    ...Object.keys(own).map((name) => sourceIn(project, name, ['seed', name])),
    ...alerts.flatMap(({ alert }) => sourcesOf(alert)),
    ...steps.flatMap(({ source, expect }) => [source, ...(expect?.rows ?? []).map((rows) => rows.source)]),
  ];
  return new Map(
    [...new Set(used.flatMap((name) => name ?? []))].map((name) => {
      const written = own[name] ?? settings.sources[name]?.dev_seed;
      try {
        return [name, written === undefined ? undefined : { file: written, script: readText(resolve(dir, written)) }];
      } catch (error) {
        const beside = join(dirname(file.name), written as string);
        const fix = existsSync(resolve(dir, beside)) ? ` Paths begin at the project's folder: write ${beside}.` : '';
        throw new Problem(['seed', name], `the seed ${written} cannot be read (${(error as Error).message}).${fix}`);
      }
    }),
  );
}

function verbOf(step: WrittenStep): Step['verb'] {
  const [verb, second] = VERBS.filter((each) => step[each] !== undefined);
  if (second)
    throw new Problem(
      [second],
      `a step does one thing, and this has "${verb}" and "${second}". Begin a new step with a dash.`,
    );
  if (!verb && !step.expect)
    throw new Problem([], `this step does nothing. Give it one of: ${VERBS.join(', ')}, expect.`);
  if (step.inputs && verb !== 'check') throw new Problem(['inputs'], '"inputs" goes with "check".');
  if (step.source && verb !== 'sql') throw new Problem(['source'], '"source" goes with "sql", or under "rows".');
  if (step.expect?.outcome && verb !== 'reply')
    throw new Problem(['expect', 'outcome'], '"outcome" goes with "reply".');
  const sent = Object.keys(step.expect ?? {}).find((key) => key !== 'rows');
  if (!verb && sent)
    throw new Problem(
      ['expect', sent],
      `"${sent}" is about what a step does, and this one does nothing. Remove the dash before "expect".`,
    );
  return verb ?? 'expect';
}

function endOf(project: Project, step: WrittenStep, from: number): number {
  const { timezone, calendar } = project.settings;
  const length = step.wait ?? step.downtime;
  if (length) return addDuration(from, length, { timezone, calendar: project.calendars[calendar ?? ''] });
  // A row of this very instant would be no newer than :last_checked.
  if (step.sql && project.alerts.some(({ alert }) => bindsName(alert, 'last_checked'))) return from + 1;
  if (step.until === undefined) return from;
  const end = at(['until'], () => parseTime(step.until as string, timezone));
  if (end < from - (from % SECOND))
    throw new Problem(['until'], `that has passed: by this step it is ${showTime(from, timezone)}.`);
  return Math.max(from, end);
}

function refuseLongWait(alerts: AlertInFile[], verb: Step['verb'], from: number, end: number): void {
  if (end - from > LONGEST_WAIT) throw new Problem([verb], 'a wait is ten years at most.');
  const counts = alerts.map(({ alert: { name, enabled, schedule } }) => {
    const runs = enabled && schedule && (verb !== 'downtime' || schedule.misfire.strategy === 'all');
    return { name, count: runs ? take(upTo(dueTimes(schedule, from), end), MOST_CHECKS + 1).length : 0 };
  });
  if (counts.reduce((sum, { count }) => sum + count, 0) <= MOST_CHECKS) return;
  const { name } = counts.reduce((most, each) => (each.count > most.count ? each : most));
  throw new Problem(
    [verb],
    `this would run more than ${MOST_CHECKS} checks, most of them of ${name}. Wait less, leave it out of "alerts", or put the step "pause: ${name}" before this.`,
  );
}

function readExpectation(project: Project, all: AlertInFile[], { rows, outcome, ...sent }: Expectation): Expectation {
  const { timezone, lists } = project.settings;
  for (const [kind, entries] of Object.entries(sent)) {
    for (const [index, entry] of (entries ?? []).entries()) {
      if (entry.at !== undefined) at([kind, index, 'at'], () => parseTime(entry.at as string, timezone));
      if ('alert' in entry && entry.alert) alertIn(project.alerts, entry.alert, [kind, index, 'alert'], all);
      for (const field of kind === 'mail' ? (['to', 'cc', 'bcc'] as const) : [])
        checkRecipients(Reflect.get(entry, field) ?? [], [kind, index, field], lists);
    }
  }
  const checked = rows?.map((each, index) => {
    const source = sourceIn(project, each.source, ['rows', index, 'source']);
    at(['rows', index, 'query'], () =>
      parseStatement(each.query, project.settings.sources[source]?.dialect as Dialect),
    );
    return { ...each, source };
  });
  return { ...sent, outcome, rows: checked };
}

function readStep(project: Project, all: AlertInFile[], step: WrittenStep, from: number, paused: Set<string>): Step {
  const verb = verbOf(step);
  if (verb === 'check' || verb === 'pause' || verb === 'resume') {
    const { alert } = alertIn(project.alerts, step[verb] as string, [verb], all);
    if (verb === 'check' && alert.event)
      throw new Problem([verb], `${alert.name} runs on changes to ${alert.event.table}. Make one with "sql".`);
    if (verb === 'check' && !alert.enabled) throw new Problem([verb], `${alert.name} has "enabled: false".`);
    const inputs = within(['inputs'], () => readInputs(alert, step.inputs ?? {}));
    const [missing] = verb === 'check' ? missingInputs(alert, inputs) : [];
    if (missing) throw new Problem([verb], `${alert.name} needs an input. Add "inputs: {${missing}: …}" to this step.`);
    if (verb !== 'check') paused[verb === 'pause' ? 'add' : 'delete'](alert.name);
  }
  for (const field of ['from', 'forwarded_by'] as const) {
    const person = step.reply?.[field];
    if (person !== undefined) at(['reply', field], () => personNamed(person));
  }
  const end = endOf(project, step, from);
  if (end > from)
    refuseLongWait(
      project.alerts.filter(({ alert }) => !paused.has(alert.name)),
      verb,
      from,
      end,
    );
  return {
    ...step,
    verb,
    end,
    source: step.sql && sourceIn(project, step.source, ['source']),
    expect: step.expect && within(['expect'], () => readExpectation(project, all, step.expect as Expectation)),
  };
}

/** Throws a `DefinitionError`. `projectWith` gives the project under a test's own variables. */
export function readTest(dir: string, name: string, projectWith: (env: Record<string, string>) => Project): Test {
  const file = new YamlFile(dir, name);
  const mistake = file.mistake.bind(file);
  const { env } = reading(mistake, () => parseWith(testSchema, file.value));
  let whole: Project;
  try {
    whole = projectWith(env);
  } catch (error) {
    if (!(error instanceof DefinitionError) || Object.keys(env).length === 0) throw error;
    throw new DefinitionError([mistake(['env'], `with these values: ${error.message}`)]);
  }
  const written = reading(mistake, () => parseWith(testSchema, whole.environment.expand(file.value)));
  return reading(mistake, () => {
    const project = { ...whole, alerts: takingPart(whole, written.alerts) };
    const { now } = written;
    const start =
      now === undefined
        ? Math.floor(Date.now() / SECOND) * SECOND
        : at(['now'], () => parseTime(now, project.settings.timezone));
    const paused = new Set<string>();
    const steps: Step[] = [];
    for (const [index, step] of written.steps.entries())
      steps.push(
        within(['steps', index], () => readStep(project, whole.alerts, step, steps.at(-1)?.end ?? start, paused)),
      );
    return { file, project, start, seeds: readSeeds(project, file, written, steps), steps };
  });
}
