import { type Path, Problem } from '../../base/problem.ts';
import { isTemplate } from '../../templates/render.ts';
import type { Action, Common, Entry, Level, MessageAction } from './action.ts';
import { CHANNELS, isRoom } from './action.ts';
import type { ActionFile, Webhook } from './action-schema.ts';
import { readMail } from './read-mail.ts';
import { readResponses } from './read-responses.ts';
import type { Setting } from './setting.ts';
import { checkRecipients, readStatement } from './setting.ts';

const TYPES = [...CHANNELS, 'sql', 'webhook', 'command', 'check', 'workflow', 'escalate', 'threshold'] as const;
const MOST_BUTTONS = 25;
const ONLY_WITH: Partial<Record<keyof ActionFile, string[]>> = {
  responses: [...CHANNELS],
  expect_rows: ['sql'],
  source: ['sql'],
  env: ['command'],
  timeout: ['sql', 'webhook', 'command'],
  concurrency: ['webhook'],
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

function checkWebhook({ url }: Webhook, path: Path): void {
  const fixed = url.split(/\{\{|\{%/)[0] as string;
  if (isTemplate(url) && !/^https?:\/\/[^/?#\\]+[/?#]|^\$\{[^}]+\}[/?]/i.test(fixed)) {
    throw new Problem(
      [...path, 'url'],
      "a webhook's host cannot come from a row. Write the host out, and a / after it.",
    );
  }
  if (!fixed.includes('${') && !(/^https?:\/\//i.test(fixed) && URL.canParse(fixed))) {
    throw new Problem([...path, 'url'], 'this is not a URL that begins with https:// or http://.');
  }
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
    throw new Problem([...path, 'responses'], 'only a detail message can be a request.');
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

function readMessage(file: ActionFile, action: MessageAction, setting: Setting): MessageAction {
  const { path, type, message } = action;
  if (message.to.length === 0) throw new Problem([...path, type, 'to'], '"to" needs an address.');
  const rooms = type === 'slack' ? message.to.filter(isRoom) : [];
  const bare =
    type === 'slack' && message.to.find((entry) => /^[\w-]+$/.test(entry) && !Object.hasOwn(setting.lists, entry));
  if (bare)
    throw new Problem(
      [...path, type, 'to'],
      `"${bare}" is neither an address nor a list. Write a channel as "#${bare}", in quotes.`,
    );
  for (const key of ['to', 'cc', 'bcc'] as const)
    checkRecipients(
      message[key].filter((entry) => !rooms.includes(entry)),
      [...path, type, key],
      setting.lists,
    );
  const responses = file.responses && readResponses(file.responses, [...path, 'responses'], setting, readActions);
  if (responses?.responders.length === 0 && rooms.length === message.to.length)
    throw new Problem(
      [...path, 'responses'],
      `being in ${rooms[0]} lets nobody answer. Say who may, as in "responders: [ann@example.com, raj@example.com]".`,
    );
  if (responses && type === 'slack' && responses.choices.length > MOST_BUTTONS)
    throw new Problem(
      [...path, 'responses', 'valid'],
      `Slack shows at most ${MOST_BUTTONS} buttons. Use a variable for the rest.`,
    );
  return { ...action, responses };
}

function readTyped(file: ActionFile, common: Common, setting: Setting): Action {
  const { path } = common;
  if (file.email) {
    return readMessage(
      file,
      { ...common, type: 'email', message: readMail(file.email, common, file.responses !== undefined, setting) },
      setting,
    );
  }
  if (file.slack) {
    const { text, ...parts } = file.slack;
    return readMessage(
      file,
      { ...common, type: 'slack', message: { ...parts, cc: [], bcc: [], attach: [], body: text } },
      setting,
    );
  }
  if (file.sql) {
    const source = file.source ?? setting.source;
    if (source === undefined)
      throw new Problem(
        [...path, 'sql'],
        'the alert reads several sources. Say which this writes to, with "source" beside "sql".',
      );
    return {
      ...common,
      type: 'sql',
      source,
      statements: file.sql.map((text, index) =>
        readStatement(text, setting.dialectOf(source), [...path, 'sql', index]),
      ),
      expectRows: file.expect_rows,
      timeout: file.timeout || 300_000,
    };
  }
  if (file.webhook) {
    checkWebhook(file.webhook, [...path, 'webhook']);
    return {
      ...common,
      type: 'webhook',
      webhook: file.webhook,
      concurrency: file.concurrency ?? 1,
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
