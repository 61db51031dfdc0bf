import { NotFound, Problem, suggest } from '../base/problem.ts';
import { recheckProblems } from '../definitions/alert/recheck.ts';
import { referenceProblems } from '../definitions/alert/references.ts';
import { linkProblems } from '../definitions/project/links.ts';
import type { AlertInFile } from '../definitions/project/project.ts';
import {
  type Configuration,
  loadProject,
  locate,
  type Project,
  unknownKeysElsewhere,
} from '../definitions/project/project.ts';
import { type Unset, unfilledIn, unsetMessage } from '../definitions/yaml/environment.ts';
import { DefinitionError, type Mistake } from '../definitions/yaml/yaml-file.ts';
import { scheduleProblems } from '../rules/calendar/index.ts';

/** All that can be checked with no server. Throws every mistake at once. */
export function validate(configuration: Configuration): Project {
  const project = loadProject(configuration);
  const misspelt = unknownKeysElsewhere(configuration);
  if (misspelt.length > 0) throw new DefinitionError(misspelt);
  const mistakes = project.alerts.flatMap(({ alert, mistake }) => {
    const neverFires = alert.schedule
      ? scheduleProblems(alert.schedule, Date.now()).map((message) => new Problem(['schedule'], message))
      : [];
    return [
      ...referenceProblems(alert, undefined),
      ...linkProblems(alert, project),
      ...recheckProblems(alert),
      ...neverFires,
    ].map((problem) => locate(mistake, problem));
  });
  if (mistakes.length > 0) throw new DefinitionError(mistakes);
  return project;
}

/** One alert as its file is now, applied or not. */
export function alertInFiles(configuration: Configuration, name: string): AlertInFile {
  const { alerts } = validate(configuration);
  const names = alerts.map(({ alert }) => alert.name);
  const entry = alerts[names.indexOf(name)];
  if (!entry) throw new NotFound(`There is no alert "${name}". ${suggest(name, names)}`);
  return entry;
}

/** What files can be valid without, and `apply` cannot do without. */
export function lacking({ alerts, settings }: Project): Mistake[] {
  return alerts.flatMap(({ alert, mistake }) => [
    ...alert.unset.map(({ name, path }) => mistake(path, unsetMessage(name))),
    ...(alert.owner.length + settings.admin.length > 0
      ? []
      : [mistake([], 'nobody would hear if this failed. Add "owner" here, or "admin" to rowbell.yaml.')]),
  ]);
}

/** The references of rowbell.yaml that could not be filled in, but for those in whose place `dev` has put its own. */
export function unsetSettings({ environment, file, settings }: Configuration): Mistake[] {
  const unset: Unset[] = [];
  environment.expand(file.value, unset);
  return unfilledIn(JSON.stringify(settings), unset).map(({ name, path }) => file.mistake(path, unsetMessage(name)));
}
