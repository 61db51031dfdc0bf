import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { type Path, Problem, suggest, UsageError } from '../../base/problem.ts';
import { type Alert, compileAlert, type Definition, sourcesOf } from '../alert/alert.ts';
import { ALERT_NAME } from '../alert/alert-schema.ts';
import { checkRecipients } from '../alert/setting.ts';
import { sharedSchema } from '../alert/shared.ts';
import { type Calendar, resolveCalendars } from '../schedule/calendar.ts';
import { resolveSchedule } from '../schedule/schedule.ts';
import { Environment, UNFILLED, type Unset, unsetMessage } from '../yaml/environment.ts';
import type { Layers } from '../yaml/layers.ts';
import { parseWith, problemsOf, within } from '../yaml/parse.ts';
import { DefinitionError, type Mistake, YamlFile } from '../yaml/yaml-file.ts';
import { settingsFor } from './environments.ts';
import { alertReader } from './extends.ts';
import { folderNamed, ProjectFiles } from './project-files.ts';
import { type Settings, settingsSchema } from './settings.ts';

const YAML = /\.ya?ml$/i;

/** `rowbell.yaml`, which is all that a running process reads from disk. Alerts come from the store. */
export interface Configuration {
  dir: string;
  environment: Environment;
  settings: Settings;
  /** As written, with its environment's settings laid over the rest. */
  file: Layers;
  /** The one of `environments` that was chosen. Empty where none was. */
  environmentName: string;
}

export interface AlertInFile {
  alert: Alert;
  definition: Definition;
  mistake(path: Path, message: string, lines?: number): Mistake;
}

/** A problem at its file and line. */
export function locate(mistake: AlertInFile['mistake'], { path, message, origin }: Problem): Mistake {
  const found = mistake(path, message);
  return origin ? { ...origin, message, through: found.through ?? [found.file] } : found;
}

export interface Project extends Configuration {
  /** Suites too: a suite is an alert whose actions check other alerts. */
  alerts: AlertInFile[];
  calendars: Record<string, Calendar>;
}

type Raw = Record<string, unknown>;

/** Runs a step, and turns its problems into mistakes with their file and line. */
export function reading<T>(mistake: AlertInFile['mistake'], step: () => T): T {
  try {
    return step();
  } catch (error) {
    throw new DefinitionError(
      problemsOf(error).map(({ path, message, origin }) => {
        const variable = new RegExp(`"${UNFILLED}"`).exec(message)?.[1];
        return locate(mistake, new Problem(path, variable ? unsetMessage(variable) : message, origin));
      }),
    );
  }
}

export function loadConfiguration(folder: string, variables = process.env): Configuration {
  const dir = resolve(folder);
  const [name, second] = existsSync(dir) ? readdirSync(dir).filter((each) => /^rowbell\.ya?ml$/i.test(each)) : [];
  if (!name)
    throw new UsageError(`There is no rowbell.yaml in ${dir}. Run \`rowbell init\`, or name the project with -C.`);
  if (second) throw new UsageError(`${dir} holds both ${name} and ${second}. Remove one.`);
  const environment = new Environment(dir, variables);
  const environmentName = environment.variables.ROWBELL_ENV ?? '';
  const file = settingsFor(new YamlFile(dir, name), environmentName);
  const unset: Unset[] = [];
  const settings = reading(file.mistake.bind(file), () => {
    const read = parseWith(settingsSchema, environment.expand(file.value, unset));
    checkRecipients(read.admin, ['admin'], read.lists);
    // Connections may wait for their variables, since `dev` and `validate` do without them. People may not.
    const nobody = unset.find(({ path }) => path[0] === 'admin');
    if (nobody) throw new Problem(nobody.path, unsetMessage(nobody.name));
    return read;
  });
  return { dir, environment, settings, file, environmentName };
}

/** Checks what alerts share, and returns the calendars with the text of each .ics file. */
function readShared({ dir, settings }: Configuration): Pick<Project, 'calendars'> & { ics: Record<string, string> } {
  const ics: Record<string, string> = {};
  for (const [name, calendar] of Object.entries(settings.calendars)) {
    for (const file of calendar.ics ?? []) {
      try {
        // Only a title can be in another encoding, and it is not used.
        ics[file] = readFileSync(resolve(dir, file), 'utf8').replace(/^\ufeff/, '');
      } catch (error) {
        throw new Problem(['calendars', name, 'ics'], `${file} cannot be read: ${(error as Error).message}`);
      }
    }
  }
  const calendars = within(['calendars'], () => resolveCalendars(settings.calendars, ics, settings.timezone));
  if (settings.calendar !== undefined && !Object.hasOwn(calendars, settings.calendar)) {
    throw new Problem(
      ['calendar'],
      `there is no calendar "${settings.calendar}". ${suggest(settings.calendar, Object.keys(calendars))}`,
    );
  }
  for (const [name, rule] of Object.entries(settings.schedules)) {
    within(['schedules', name], () => resolveSchedule(rule, { ...settings, calendars }));
  }
  return { ics, calendars };
}

/** Only the lists, schedules and calendars that an alert mentions, so that a change to others makes no new revision. */
function define(name: string, file: unknown, project: Raw, texts: Record<string, string>): Definition {
  const { timezone, locale, calendar } = project;
  const shared: Raw = { timezone, locale, calendar };
  let mentions = JSON.stringify([file, calendar]).toLowerCase();
  const mentioned = (word: string): boolean =>
    mentions.includes('${') || mentions.includes(JSON.stringify(word.toLowerCase()).slice(1, -1));
  for (let before = ''; before.length !== mentions.length; ) {
    before = mentions;
    for (const kind of ['lists', 'schedules', 'calendars']) {
      shared[kind] = Object.fromEntries(Object.entries(project[kind] ?? {}).filter(([key]) => mentioned(key)));
    }
    mentions = JSON.stringify([file, calendar, shared.schedules, shared.calendars]).toLowerCase();
  }
  return { name, file, shared, ics: Object.fromEntries(Object.entries(texts).filter(([key]) => mentioned(key))) };
}

function sourceOf(file: unknown, { settings, environment }: Configuration): string {
  const names = Object.keys(settings.sources);
  const [part] = Object.values((file as Raw).with ?? {});
  const first = names.find((name) => name === environment.expand(part?.source));
  const written =
    environment.expand((file as Raw).source) ??
    (part ? (first ?? names[0]) : undefined) ??
    (names.length === 1 ? names[0] : undefined);
  if (names.length === 0)
    throw new Problem([], 'there is no source to query. Add one under "sources" in rowbell.yaml.');
  if (written === undefined) throw new Problem([], `"source" is missing. Choose from: ${names.join(', ')}.`);
  if (!names.includes(String(written)))
    throw new Problem(['source'], `there is no source "${written}". ${suggest(String(written), names)}`);
  return String(written);
}

/** At any depth, without what editors leave. */
export function yamlFilesIn(dir: string, folder: string | undefined): string[] {
  if (!folder) return [];
  const names = readdirSync(resolve(dir, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => !/(^|[/\\])[.~#]/.test(name))
    .sort()
    .map((name) => `${folder}/${name}`);
  // Notepad adds this ending, and Windows then hides it.
  const misnamed = names.find((name) => /\.ya?ml\.txt$/i.test(name));
  if (misnamed)
    throw new UsageError(`${misnamed} would not be read. Take .txt off its name, or move it out of ${folder}.`);
  return names.filter((name) => YAML.test(name));
}

/** Reads every file, and throws one `DefinitionError` with all their mistakes. `seen` hears of those that alerts name. */
export function loadProject(configuration: Configuration, seen?: (path: string) => void): Project {
  const { dir, environment, settings, file: root } = configuration;
  const { ics, calendars } = reading(root.mistake.bind(root), () => readShared(configuration));
  const dialects = Object.fromEntries(
    Object.entries(settings.sources).flatMap(([name, { dialect }]) =>
      dialect === 'postgres' ? [] : [[name, dialect]],
    ),
  );
  const alerts: AlertInFile[] = [];
  const mistakes: Mistake[] = [];
  const collect = (step: () => void): void => {
    try {
      step();
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      mistakes.push(...error.mistakes);
    }
  };
  const add = (name: string, file: unknown, mistake: AlertInFile['mistake'], source: () => string | undefined): void =>
    reading(mistake, () => {
      if (!ALERT_NAME.test(name))
        throw new Problem([], 'an alert is named by its file: use only letters, digits, ".", "_" and "-".');
      const twin = alerts.find((other) => other.alert.name.toLowerCase() === name.toLowerCase());
      if (twin) throw new Problem([], `the name "${name}" is taken by ${twin.mistake([], '').file}.`);
      const definition = { ...define(name, file, root.value as Raw, ics), source: source(), dialects };
      try {
        const files = new ProjectFiles(dir, seen);
        const alert = compileAlert(definition, environment, files);
        const own = Object.entries(dialects).filter(([source]) => sourcesOf(alert).includes(source));
        const stored = {
          ...definition,
          dialects: own.length > 0 ? Object.fromEntries(own) : undefined,
          ...files.stored,
        };
        alerts.push({ alert, definition: stored, mistake });
      } catch (error) {
        // Only with every list, schedule and calendar at hand can the message suggest the one that was meant.
        const shared = Object.fromEntries(
          Object.entries(root.value as Raw).filter(([key]) => key in sharedSchema.shape),
        );
        compileAlert({ ...definition, shared, ics }, environment, new ProjectFiles(dir));
        throw error;
      }
    });

  const read = alertReader(dir, seen);
  for (const name of yamlFilesIn(dir, folderNamed(dir, 'alerts'))) {
    collect(() => {
      const file = read(name);
      const mistake: AlertInFile['mistake'] = (...where) => {
        const found = file.mistake(...where);
        return found.file === name ? found : { ...found, through: [name] };
      };
      add(basename(name).replace(YAML, ''), file.value, mistake, () => sourceOf(file.value, configuration));
    });
  }
  for (const [name, suite] of Object.entries(settings.suites)) {
    const { alerts: _, ...rest } = ((root.value as Raw).suites as Record<string, Raw>)[name] as Raw;
    const actions = suite.alerts.map((member) => ({
      name: member,
      level: 'no-exception',
      check: member,
      wait: true,
      on_error: 'continue',
    }));
    const mistake: AlertInFile['mistake'] = (path, message) =>
      root.mistake(['suites', name, ...path.map((step) => (step === 'actions' ? 'alerts' : step))], message);
    collect(() => add(name, { ...rest, actions }, mistake, () => undefined));
  }
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return { ...configuration, alerts, calendars };
}

/** In the environments that were not chosen. Their values cannot be judged without their variables. */
export function unknownKeysElsewhere({ dir, file }: Configuration): Mistake[] {
  const whole = new YamlFile(dir, file.mistake([], '').file);
  return Object.keys((whole.value as Raw).environments ?? {}).flatMap((name) => {
    const layers = settingsFor(whole, name);
    try {
      parseWith(settingsSchema, layers.value);
      return [];
    } catch (error) {
      return problemsOf(error).flatMap(({ path, message }) =>
        message.startsWith('unknown key') ? layers.mistake(path, message) : [],
      );
    }
  });
}
