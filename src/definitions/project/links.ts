import { BASE64_ROOM } from '../../base/files.ts';
import { type Path, Problem, suggest } from '../../base/problem.ts';
import { isTemplate } from '../../templates/render.ts';
import { type CheckAction, isMessage, isRequest, type MessageAction } from '../alert/action.ts';
import type { Alert } from '../alert/alert.ts';
import { missingInputs, readInputs } from '../alert/inputs.ts';
import type { Project } from './project.ts';
import type { Settings } from './settings.ts';

export function checksOf(alert: Alert): CheckAction[] {
  return [...alert.actions.values()].filter((action) => action.type === 'check');
}

/** The names along a way from `from` to `goal` through `check` actions. */
function wayTo(goal: string, from: Alert, alerts: Map<string, Alert>, seen = new Set<string>()): string[] | undefined {
  if (from.name === goal) return [goal];
  if (seen.has(from.name)) return undefined;
  seen.add(from.name);
  for (const action of checksOf(from)) {
    const next = alerts.get(action.alert);
    const way = next && wayTo(goal, next, alerts, seen);
    if (way) return [from.name, ...way];
  }
  return undefined;
}

function checkActionProblem(alert: Alert, action: CheckAction, alerts: Map<string, Alert>): string | undefined {
  const target = alerts.get(action.alert);
  if (!target) return `there is no alert "${action.alert}". ${suggest(action.alert, [...alerts.keys()])}`;
  if (target.event) return `"${target.name}" is an event alert, which only changes can start.`;
  const cycle = wayTo(alert.name, target, alerts);
  if (cycle) return `these checks would start each other without end: ${[alert.name, ...cycle].join(' → ')}.`;
  const [missing] = missingInputs(target, action.inputs);
  if (missing) return `"${target.name}" needs the input "${missing}".`;
  try {
    readInputs(
      target,
      Object.fromEntries(
        Object.entries(action.inputs).map(([name, value]) => [name, isTemplate(value) ? null : value]),
      ),
    );
  } catch (error) {
    return (error as Error).message;
  }
  return undefined;
}

function mailProblems({ path, message }: MessageAction, { web, mail }: Settings): Problem[] {
  const files = [...message.attach, ...(message.layout?.pictures ?? [])];
  const size = files.reduce((sum, file) => sum + ('content' in file ? file.content.length / BASE64_ROOM : 0), 0);
  return Object.entries({
    snooze: message.snooze && !web && 'a link needs the console. Add "web: {listen: …, url: …}" to rowbell.yaml.',
    attach:
      size > mail.max_size &&
      `its files take ${Math.ceil(size / 1000)} KB of a mail, which is more than "mail.max_size".`,
  }).flatMap(([key, text]) => (text ? new Problem([...path, 'email', key], text) : []));
}

/** What is wrong between an alert and the rest of its project. */
export function linkProblems(alert: Alert, { alerts: all, settings }: Project): Problem[] {
  const alerts = new Map(all.map((each) => [each.alert.name, each.alert]));
  const problems: Problem[] = [];
  const sources = Object.keys(settings.sources);
  const needSource = (name: string | undefined, path: Path): void => {
    if (name !== undefined && !sources.includes(name))
      problems.push(new Problem([...path, 'source'], `there is no source "${name}". ${suggest(name, sources)}`));
  };
  for (const [name, { source }] of Object.entries(alert.with ?? {})) needSource(source, ['with', name]);
  for (const action of alert.actions.values()) {
    if (action.type === 'sql') needSource(action.source, action.path);
    if (isRequest(action) && action.responses.recheck)
      needSource(action.responses.recheck.source, action.responses.recheck.path);
  }
  for (const action of checksOf(alert)) {
    const message = checkActionProblem(alert, action, alerts);
    if (message) problems.push(new Problem([...action.path, 'check'], message));
  }
  for (const action of alert.actions.values()) {
    if (action.type === 'slack' && !settings.slack)
      problems.push(
        new Problem(
          [...action.path, 'slack'],
          'Slack needs its tokens. Add "slack: {bot_token: …, app_token: …}" to rowbell.yaml.',
        ),
      );
    if (isMessage(action)) problems.push(...mailProblems(action, settings));
    if (!isRequest(action)) continue;
    if (action.type === 'slack' && settings.slack && !settings.slack.app_token)
      problems.push(
        new Problem(
          [...action.path, 'responses'],
          'clicks come in by Socket Mode. Add "app_token" to "slack" in rowbell.yaml.',
        ),
      );
    if (action.type === 'email' && !settings.inbound)
      problems.push(
        new Problem(
          [...action.path, 'responses'],
          'replies need an address. Add "inbound: {address: …}" to rowbell.yaml.',
        ),
      );
    if (action.responses.link && !settings.web)
      problems.push(
        new Problem(
          [...action.path, 'responses', 'link'],
          'a link needs the console. Add "web: {listen: …, url: …}" to rowbell.yaml.',
        ),
      );
  }
  const old = alert.renamed_from;
  if (
    old !== undefined &&
    [...alerts.values()].some((other) => other !== alert && (other.name === old || other.renamed_from === old))
  ) {
    problems.push(new Problem(['renamed_from'], `another alert has the name "${old}", or takes it over too.`));
  }
  return problems;
}
