import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { suggest, UsageError } from '../base/problem.ts';
import { ALERT_NAME, alertSchema } from '../definitions/alert/alert-schema.ts';
import { DIALECTS, type Dialect } from '../definitions/alert/statement.ts';
import type { Configuration } from '../definitions/project/project.ts';
import { settingsSchema } from '../definitions/project/settings.ts';
import { testSchema } from '../definitions/project/test-schema.ts';

const STARTER = fileURLToPath(new URL('./starter/', import.meta.url));
const RECIPES = fileURLToPath(new URL('./recipes/', import.meta.url));

/** Writes the JSON Schemas that editors use to complete and check the files. */
export function writeSchemas(dir: string): string[] {
  mkdirSync(join(dir, 'schema'), { recursive: true });
  return Object.entries({
    'schema/rowbell.json': settingsSchema,
    'schema/alert.json': alertSchema,
    'schema/test.json': testSchema,
  }).map(([name, schema]) => {
    writeFileSync(
      join(dir, name),
      `${JSON.stringify(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any', target: 'draft-7' }), null, 1)}\n`,
    );
    return name;
  });
}

export function init(folder: string): string[] {
  const dir = resolve(folder);
  const files = readdirSync(STARTER, { recursive: true, encoding: 'utf8' }).filter((name) => name.includes('.'));
  const taken = [...files, 'rowbell.yml'].find((name) => existsSync(join(dir, name)));
  if (taken) throw new UsageError(`${join(dir, taken)} is there already, and init overwrites nothing.`);
  cpSync(STARTER, dir, { recursive: true });
  const ignored = existsSync(join(dir, '.gitignore')) ? readFileSync(join(dir, '.gitignore'), 'utf8') : '';
  if (!/^\/?\.env\s*$/m.test(ignored))
    writeFileSync(join(dir, '.gitignore'), `${ignored}${ignored && !ignored.endsWith('\n') ? '\n' : ''}.env\n`);
  return [...files, ...writeSchemas(dir), '.gitignore'];
}

/** By name, the files of those that suit these dialects. */
function recipeFiles(dialects: readonly Dialect[]): Map<string, string> {
  const files = ['', ...dialects].flatMap((folder) =>
    readdirSync(join(RECIPES, folder)).map((name) => join(RECIPES, folder, name)),
  );
  return new Map(files.filter((file) => file.endsWith('.yaml')).map((file) => [basename(file, '.yaml'), file]));
}

export const recipes = (dialects: readonly Dialect[] = DIALECTS): string[] =>
  [...recipeFiles(dialects).keys()].filter((name) => name !== 'blank').sort();

export function newAlert(
  { dir, settings, file }: Configuration,
  name: string,
  options: { from?: string; schedule?: string; source?: string },
): string {
  const { from, schedule } = options;
  if (!ALERT_NAME.test(name)) throw new UsageError('An alert\'s name has only letters, digits, ".", "_" and "-".');
  const sources = Object.keys(settings.sources);
  const { source = sources[0] ?? '' } = options;
  if (options.source && !sources.includes(source))
    throw new UsageError(`There is no source "${source}". ${suggest(source, sources)}`);
  const dialect = settings.sources[source]?.dialect ?? 'postgres';
  const recipe = recipeFiles([dialect]).get(from ?? 'blank');
  if (!recipe)
    throw new UsageError(`There is no recipe "${from}" for ${dialect}. ${suggest(String(from), recipes([dialect]))}`);
  const path = join('alerts', `${name}.yaml`);
  mkdirSync(join(dir, 'alerts'), { recursive: true });
  const taken = readdirSync(join(dir, 'alerts')).find(
    (each) => each.toLowerCase().replace(/\.ya?ml$/, '') === name.toLowerCase(),
  );
  if (taken) throw new UsageError(`alerts/${taken} is there already.`);

  const document = parseDocument(readFileSync(recipe, 'utf8'));
  const written = file.value as { admin?: unknown; schedules?: Record<string, unknown> };
  if (schedule !== undefined) {
    if (!Object.hasOwn(settings.schedules, schedule))
      throw new UsageError(
        `rowbell.yaml has no schedule "${schedule}". ${suggest(schedule, Object.keys(settings.schedules))}`,
      );
    document.set('schedule', document.createNode(written.schedules?.[schedule]));
  }
  if (written.admin)
    for (const at of [['owner'], ['actions', 0, 'email', 'to']]) document.setIn(at, document.createNode(written.admin));
  const compares = document.has('with');
  if (compares) {
    document.setIn(['with', 'left_side', 'source'], source);
    document.setIn(['with', 'right_side', 'source'], sources.find((each) => each !== source) ?? source);
  }
  const header = `# yaml-language-server: $schema=../schema/alert.json\n${sources.length > 1 && !compares ? `source: ${JSON.stringify(source)}\n` : ''}`;
  writeFileSync(join(dir, path), header + document.toString({ lineWidth: 0, flowCollectionPadding: false }));
  return path;
}
