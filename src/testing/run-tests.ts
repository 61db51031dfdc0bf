import { existsSync, statSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import type { Logger } from 'pino';
import { NotFound, suggest, UsageError } from '../base/problem.ts';
import type { Dialect } from '../definitions/alert/statement.ts';
import { type Configuration, loadConfiguration, type Project, yamlFilesIn } from '../definitions/project/project.ts';
import { folderNamed } from '../definitions/project/project-files.ts';
import type { Settings } from '../definitions/project/settings.ts';
import type { Mistake } from '../definitions/yaml/yaml-file.ts';
import { DefinitionError } from '../definitions/yaml/yaml-file.ts';
import { LocalServers } from '../dev/servers.ts';
import { LOCAL_REPLIES, LOCAL_SENDER, orElse } from '../dev/stand-ins.ts';
import { validate } from '../operations/validate.ts';
import { explainError } from '../sources/errors.ts';
import { databasesOn } from '../sources/local.ts';
import type { Seed } from '../sources/local-server.ts';
import { showTime } from '../templates/formats.ts';
import { Player } from './player.ts';
import { readTest, type Test } from './read-test.ts';

export interface TestResult {
  file: string;
  passed: boolean;
  seconds: number;
  /** The first step that went wrong, counted from 1; or 0, where the seed or the alerts did. */
  failure?: { step: number; line: number; message: string };
}

export interface RunOptions {
  log: Logger;
  signal: AbortSignal;
  onResult?(result: TestResult): void;
}

/** From the project's folder. A name is looked for from here, and then from there. */
function filesNamed(dir: string, names: string[]): string[] {
  const paths = names.map((name) => {
    const path = [resolve(name), resolve(dir, name)].find(existsSync);
    if (!path)
      throw new NotFound(`There is no test "${name}". ${suggest(name, yamlFilesIn(dir, folderNamed(dir, 'tests')))}`);
    return relative(dir, path) || '.';
  });
  const places = names.length > 0 ? paths : [folderNamed(dir, 'tests')];
  return [
    ...new Set(
      places.flatMap((path) => (path && statSync(resolve(dir, path)).isFile() ? path : yamlFilesIn(dir, path))),
    ),
  ];
}

/** Throws the mistakes of all the files at once. */
export function readTests(folder: string, names: string[]): Test[] {
  const dir = resolve(folder);
  const projects = new Map<string, Project>();
  const projectWith = (env: Record<string, string>): Project => {
    const key = JSON.stringify(env);
    if (!projects.has(key)) projects.set(key, validate(loadConfiguration(dir, { ...process.env, ...env })));
    return projects.get(key) as Project;
  };
  const files = existsSync(dir) ? filesNamed(dir, names) : [];
  if (files.length === 0) {
    projectWith({});
    throw new UsageError(
      `There are no tests in ${names.join(', ') || join(folder, 'tests')}. Write one as tests/NAME.yaml.`,
    );
  }
  const mistakes: Mistake[] = [];
  const tests = files.flatMap((name) => {
    try {
      return readTest(dir, name, projectWith);
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      mistakes.push(...error.mistakes);
      return [];
    }
  });
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return tests;
}

/** No database, mail server or Slack of the project is left. `mail.rate` is a server's limit, and nobody can subscribe to a watch. */
function onDatabases(
  { dir, environment, environmentName, file, settings }: Project,
  store: string,
  urls: Map<string, string>,
): Configuration {
  const { mail, inbound, web } = settings;
  const sources = [...urls].map(([name, url]) => [name, { ...settings.sources[name], url, write_url: url }]);
  const own: Partial<Settings> = {
    store,
    sources: Object.fromEntries(sources),
    watches: {},
    slack: settings.slack && { bot_token: 'none', app_token: 'none' },
    mail: { from: orElse(mail.from, LOCAL_SENDER), rate: undefined, connections: 1, max_size: mail.max_size },
    inbound: inbound && { ...inbound, address: orElse(inbound.address, LOCAL_REPLIES) },
    web: web && { ...web, listen: orElse(web.listen, '8080'), url: orElse(web.url, '') || undefined },
  };
  return { dir, environment, file, environmentName, settings: { ...settings, ...own } };
}

async function play(test: Test, player: Player): Promise<TestResult['failure']> {
  const { file, project, seeds } = test;
  await player.apply().catch((error) => {
    const empty = [...seeds].flatMap(([name, seed]) =>
      seed ? [] : `The source ${name} is empty here. Give it a "dev_seed", or this test a "seed".`,
    );
    throw new UsageError([error.message, ...empty].join('\n'));
  });
  for (const [index, step] of test.steps.entries()) {
    const failure = await player.play(step);
    if (!failure) continue;
    const title = `step ${index + 1} (${step.verb}), at ${showTime(player.now, project.settings.timezone)}`;
    const { line, message } = file.mistake(['steps', index, ...failure.path], [title, ...failure.lines].join('\n'));
    return { step: index + 1, line, message };
  }
  return undefined;
}

async function runTest(servers: LocalServers, test: Test, options: RunOptions): Promise<TestResult> {
  const { file, project, seeds, start } = test;
  const began = performance.now();
  const made: (() => Promise<void>)[] = [];
  const make = async (dialect: Dialect, name: string, seed?: Seed): Promise<string> => {
    const server = await servers.get(dialect);
    const databases = databasesOn(dialect, server);
    const database = await databases.make(name, { ...seed, time: start, zone: project.settings.timezone });
    made.push(() => databases.drop(database));
    return server.url(database);
  };
  let player: Player | undefined;
  let failure: TestResult['failure'];
  try {
    const store = await make('postgres', 'rowbell_store');
    const urls = new Map<string, string>();
    for (const [name, seed] of seeds)
      urls.set(
        name,
        await make(project.settings.sources[name]?.dialect as Dialect, `rowbell_source_${urls.size}`, seed),
      );
    player = new Player(test, onDatabases(project, store, urls), options);
    failure = await play(test, player);
  } catch (error) {
    const cause = explainError(error);
    const fix =
      !player && /role .* does not exist|utf-8/.test(cause)
        ? '\nIf the seed is a dump, make it with: pg_dump --format=plain --no-owner --no-acl'
        : !player && /syntax error at or near "`"/.test(cause)
          ? '\nIf the source is MySQL or MariaDB, give it "type: mysql" in rowbell.yaml.'
          : '';
    failure = { step: 0, line: 1, message: `before its first step\n${cause}${fix}` };
  } finally {
    await player?.close();
    for (const drop of made) await drop();
  }
  return {
    file: file.name,
    passed: !failure,
    seconds: Math.round(performance.now() - began) / 1000,
    failure: failure && { ...failure, message: project.environment.redact(failure.message) },
  };
}

/** Each on new databases, in servers that last as long as the run. */
export async function runTests(tests: Test[], options: RunOptions): Promise<TestResult[]> {
  const dir = await mkdtemp(join(tmpdir(), 'rowbell-test-'));
  const results: TestResult[] = [];
  const servers = new LocalServers(dir, true);
  try {
    await servers.get('postgres');
    for (const test of tests) {
      const result = await runTest(servers, test, options);
      options.signal.throwIfAborted();
      results.push(result);
      options.onResult?.(result);
    }
    return results;
  } finally {
    await servers.stop();
    await rm(dir, { recursive: true, force: true });
  }
}
