import type { Path } from '../../base/problem.ts';
import { Problem } from '../../base/problem.ts';
import { parseValue } from '../../base/types.ts';
import type { Action, Choice, Responses } from './action.ts';
import type { ActionFile, ResponsesFile } from './action-schema.ts';
import type { Setting } from './setting.ts';
import { checkRecipients, readStatement } from './setting.ts';

/** What people write for these keywords without being told. "OK" and "yes" may only mean "I have seen it". */
const USUAL_ALIASES = new Map(
  Object.entries({
    approve: 'approved',
    reject: 'rejected',
    accept: 'accepted',
    decline: 'declined',
    confirm: 'confirmed',
    deny: 'denied',
  }).map(([verb, past]) => [verb, [past, `i ${verb}`]]),
);

function readRecheck({ recheck }: ResponsesFile, path: Path, setting: Setting): Responses['recheck'] {
  if (typeof recheck === 'object') {
    const { query, source } = recheck;
    if (source && !query)
      throw new Problem([...path, 'recheck', 'source'], '"source" says where "query" runs. Add one.');
    const dialect = source ? setting.dialectOf(source) : setting.dialect;
    const parsed = query === undefined ? undefined : readStatement(query, dialect, [...path, 'recheck', 'query']);
    return { ...recheck, query: parsed, path: [...path, 'recheck'] };
  }
  if (recheck === undefined && setting.recheck !== undefined) return setting.recheck;
  return recheck === false ? null : { ignore: [], path };
}

/** `readActions` reads the follow-ups, which may be requests themselves. */
export function readResponses(
  file: ResponsesFile,
  path: Path,
  setting: Setting,
  readActions: (files: ActionFile[], path: Path, setting: Setting) => Action[],
): Responses {
  const recheck = readRecheck(file, path, setting);
  const followUps = (files: ActionFile[] | undefined, at: Path, extras: Record<string, string>): Action[] =>
    readActions(files ?? [], [...path, ...at], {
      ...setting,
      fixed: { level: 'detail', place: 'responses' },
      inherited: {},
      recheck,
      extras: { ...setting.extras, ...extras },
    });
  const seen = new Set<string>();
  const choices = Object.entries(file.valid).map(([keyword, choice]): Choice => {
    const aliases = choice?.aliases ?? [];
    for (const word of new Set([keyword, ...aliases].map((each) => each.toLowerCase()))) {
      if (seen.has(word)) throw new Problem([...path, 'valid', keyword], `"${word}" would stand for two responses.`);
      seen.add(word);
    }
    const variables: Choice['variables'] = {};
    const extras: Record<string, string> = {
      responder: 'text',
      response: 'text',
      ...(setting.extras?.responder && { previous_responder: 'text' }),
    };
    for (const [name, given] of Object.entries(choice?.variables ?? {})) {
      const variable = given ?? { type: 'text', required: false, max_length: 2000 };
      const at = [...path, 'valid', keyword, 'variables', name];
      if (name in extras) throw new Problem(at, `"${name}" is set by Rowbell. Choose another name.`);
      try {
        if (variable.default !== undefined) parseValue(variable.type, variable.default, setting.timezone);
      } catch (error) {
        throw new Problem([...at, 'default'], (error as Error).message);
      }
      variables[name] = variable;
      extras[name] = variable.type;
    }
    return {
      keyword,
      aliases,
      needs: choice?.needs ?? 1,
      variables,
      actions: followUps(choice?.actions, ['valid', keyword, 'actions'], extras),
    };
  });
  for (const choice of choices.filter(({ aliases }) => aliases.length === 0))
    choice.aliases = (USUAL_ALIASES.get(choice.keyword.toLowerCase()) ?? []).filter((word) => !seen.has(word));
  if (choices.length === 0) throw new Problem([...path, 'valid'], '"valid" needs at least one keyword.');
  if ('ms' in file.within && file.within.ms <= 0)
    throw new Problem([...path, 'within'], '"within" must be longer than 0.');
  if (file.remind.some((after) => 'ms' in after && 'ms' in file.within && after.ms >= file.within.ms)) {
    throw new Problem([...path, 'remind'], 'a reminder must come before the deadline that "within" sets.');
  }
  for (const key of ['responders', 'except'] as const) checkRecipients(file[key], [...path, key], setting.lists);
  return {
    within: file.within,
    remind: file.remind,
    choices,
    invalid: file.invalid && followUps(file.invalid, ['invalid'], { responder: 'text', problem: 'text' }),
    noResponse: followUps(file.no_response, ['no_response'], {}),
    responders: file.responders,
    except: file.except,
    link: file.link,
    operatorsMayAnswer: file.operators_may_answer,
    withdrawWhenResolved: file.withdraw_when_resolved,
    recheck,
    confirmation: file.confirmation,
  };
}
