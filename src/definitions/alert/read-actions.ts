import { readAddresses } from '../../base/addresses.ts';
import { type Path, Problem, suggest } from '../../base/problem.ts';
import { parseValue } from '../../base/types.ts';
import { isTemplate } from '../../templates/render.ts';
import type { Action, Choice, Common, Entry, Level, Responses } from './action.ts';
import type { ActionFile, ResponsesFile, Webhook } from './action-schema.ts';

/** What surrounds an action in its file. */
export interface Setting {
  lists: Record<string, string[]>;
  timezone: string;
  /** Collects every action that is read, by id. */
  all: Map<string, Action>;
  /** The level that its place dictates, and that place's name. */
  fixed?: { level: Level; place: string };
  inherited?: Pick<ActionFile, 'if' | 'queue' | 'on_error' | 'name' | 'group_by'>;
  extras?: Record<string, string>;
  /** That of the request which it follows. */
  recheck?: Responses['recheck'];
}

const TYPES = ['email', 'sql', 'webhook', 'command', 'check', 'workflow', 'escalate', 'threshold'] as const;
const ONLY_WITH: Partial<Record<keyof ActionFile, string[]>> = {
  responses: ['email'],
  expect_rows: ['sql'],
  env: ['command'],
  timeout: ['sql', 'webhook', 'command'],
  inputs: ['check'],
  wait: ['check'],
};

function typeOf(file: ActionFile, path: Path): (typeof TYPES)[number] {
  const [type, second] = TYPES.filter((each) => file[each] !== undefined);
  if (!type) throw new Problem(path, `an action needs one of: ${TYPES.join(', ')}.`);
  if (second) throw new Problem([...path, second], `"${type}" and "${second}" are two actions. Begin each with "- ".`);
  for (const [key, types] of Object.entries(ONLY_WITH)) {
    if (file[key as keyof ActionFile] !== undefined && !types.includes(type)) {
      throw new Problem([...path, key], `"${key}" belongs with ${types.join(' or ')}, not with ${type}.`);
    }
  }
  return type;
}

export function checkRecipients(entries: string[], path: Path, lists: Record<string, string[]>): void {
  for (const [index, entry] of entries.entries()) {
    if (isTemplate(entry) || entry.includes('${') || Object.hasOwn(lists, entry)) continue;
    const { good, bad } = readAddresses(entry);
    if (good.length > 0 && bad.length === 0) continue;
    const fix = entry.includes('@') || Object.keys(lists).length === 0 ? '' : ` ${suggest(entry, Object.keys(lists))}`;
    throw new Problem([...path, index], `"${entry}" is neither an address nor the name of a list.${fix}`);
  }
}

function checkWebhook({ url }: Webhook, path: Path): void {
  const fixed = url.split(/\{\{|\{%/)[0] as string;
  if (isTemplate(url) && !/^https?:\/\/[^/?#\\]+[/?#]|^\$\{\w+\}[/?]/i.test(fixed)) {
    throw new Problem(
      [...path, 'url'],
      "a webhook's host cannot come from a row. Write the host out, and a / after it.",
    );
  }
  if (!fixed.includes('${') && !(/^https?:\/\//i.test(fixed) && URL.canParse(fixed))) {
    throw new Problem([...path, 'url'], 'this is not a URL that begins with https:// or http://.');
  }
}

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
  if (typeof recheck === 'object') return { ...recheck, path: [...path, 'recheck'] };
  if (recheck === undefined && setting.recheck !== undefined) return setting.recheck;
  return recheck === false ? null : { ignore: [], path };
}

function readResponses(file: ResponsesFile, path: Path, setting: Setting): Responses {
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
    return { keyword, aliases, variables, actions: followUps(choice?.actions, ['valid', keyword, 'actions'], extras) };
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
    withdrawWhenResolved: file.withdraw_when_resolved,
    recheck,
    confirmation: file.confirmation,
  };
}

function readAction(file: ActionFile, path: Path, setting: Setting): Action {
  const type = typeOf(file, path);
  const { fixed, inherited = {} } = setting;
  if (type === 'escalate' || type === 'threshold')
    throw new Problem([...path, type], `"${type}" cannot stand inside "${fixed?.place}".`);
  if (fixed && file.level && file.level !== fixed.level)
    throw new Problem([...path, 'level'], `"${fixed.place}" sets the level. Remove this.`);
  if (file.if !== undefined && inherited.if !== undefined)
    throw new Problem([...path, 'if'], `"${fixed?.place}" has an "if" already. Keep one of the two.`);
  const level = fixed?.level ?? file.level ?? 'detail';
  if (file.group_by && level !== 'summary')
    throw new Problem([...path, 'group_by'], '"group_by" needs "level: summary".');
  if (file.responses && level !== 'detail')
    throw new Problem([...path, 'responses'], 'only a detail mail can be a request.');
  const common: Common = {
    path,
    id: path.join('.'),
    name: file.name ?? inherited.name ?? type,
    level,
    groupBy: file.group_by ?? inherited.group_by ?? [],
    condition: file.if ?? inherited.if,
    queue: file.queue ?? inherited.queue,
    onError: file.on_error ?? inherited.on_error ?? 'stop',
    extras: setting.extras ?? {},
  };
  const action = readTyped(file, common, setting);
  setting.all.set(action.id, action);
  return action;
}

function readTyped(file: ActionFile, common: Common, setting: Setting): Action {
  const { path } = common;
  if (file.email) {
    if (file.email.to.length === 0) throw new Problem([...path, 'email', 'to'], '"to" needs an address.');
    for (const key of ['to', 'cc', 'bcc'] as const)
      checkRecipients(file.email[key], [...path, 'email', key], setting.lists);
    const responses = file.responses && readResponses(file.responses, [...path, 'responses'], setting);
    return { ...common, type: 'email', email: file.email, responses };
  }
  if (file.sql)
    return {
      ...common,
      type: 'sql',
      statements: file.sql,
      expectRows: file.expect_rows,
      timeout: file.timeout || 300_000,
    };
  if (file.webhook) {
    checkWebhook(file.webhook, [...path, 'webhook']);
    return {
      ...common,
      type: 'webhook',
      webhook: file.webhook,
      timeout: file.webhook.timeout || file.timeout || 30_000,
    };
  }
  if (file.command) {
    if (isTemplate(file.command[0] as string))
      throw new Problem([...path, 'command'], 'the program cannot come from a row; only its arguments can.');
    return { ...common, type: 'command', command: file.command, env: file.env ?? {}, timeout: file.timeout || 60_000 };
  }
  if (file.workflow) return { ...common, type: 'workflow', workflow: file.workflow };
  const target = typeof file.check === 'object' ? file.check : { alert: String(file.check), inputs: {} };
  return {
    ...common,
    type: 'check',
    alert: target.alert,
    inputs: { ...target.inputs, ...file.inputs },
    wait: file.wait ?? false,
  };
}

export function readActions(files: ActionFile[], path: Path, setting: Setting): Action[] {
  return files.map((file, index) => readAction(file, [...path, index], setting));
}

export function readEntries(files: ActionFile[], above: Path, setting: Setting): Entry[] {
  return files.map((file, index): Entry => {
    const path = [...above, index];
    const type = typeOf(file, path);
    if (!file.escalate && !file.threshold) return readAction(file, path, setting);
    if (file.level && file.level !== 'detail')
      throw new Problem([...path, 'level'], `"${type}" sets the level. Remove this.`);
    const inner = (actions: ActionFile[], at: Path, level: Level): Action[] =>
      readActions(actions, [...path, type, ...at], {
        ...setting,
        fixed: { level, place: type },
        inherited: level === 'summary' ? file : { ...file, group_by: undefined },
      });
    if (file.threshold) {
      const { above, detail, summary } = file.threshold;
      return {
        type: 'threshold',
        path,
        above,
        detail: inner(detail, ['detail'], 'detail'),
        summary: inner(summary, ['summary'], 'summary'),
      };
    }
    if (file.group_by) throw new Problem([...path, 'group_by'], '"group_by" needs "level: summary".');
    const steps = (file.escalate ?? []).map((step, at, all) => {
      if (step !== 'stop') return inner(step, [at], 'detail');
      if (at === 0 || at < all.length - 1)
        throw new Problem([...path, type, at], '"stop" can only be the last of several steps.');
      return [];
    });
    return { type: 'escalate', path, steps };
  });
}
