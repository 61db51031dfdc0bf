import { z } from 'zod';
import { flag, list, word } from '../../base/fields.ts';
import { Problem, suggest } from '../../base/problem.ts';
import { elapsed } from '../../base/time.ts';
import { MINUTE } from '../../base/wall-clock.ts';
import type { Calendar } from './calendar.ts';
import { findCalendar, type Rule, type RuleContext, resolveRule, ruleSchema, type WrittenRule } from './rule.ts';

export type { Rule } from './rule.ts';

export interface MisfirePolicy {
  strategy: 'skip' | 'once' | 'all';
  threshold: number;
  report: boolean;
  pause: boolean;
}

/** Plain JSON, with every name resolved. A time is due when any of the rules says so. */
export interface Schedule {
  rules: Rule[];
  timezone: string;
  concurrent: boolean;
  misfire: MisfirePolicy;
  countedFromLastRun: boolean;
  businessCalendar: Calendar | undefined;
}

const strategy = word('skip', 'once', 'all');
const misfireSchema = z
  .strictObject({
    strategy: strategy.describe('skip drops missed times, all runs each, once runs one check for them. Default: once.'),
    threshold: elapsed.describe('How late a due time may be before it has misfired. Default: 10m.'),
    report: flag.describe('Whether a misfire is reported. Default: true.'),
    then: word('continue', 'pause').describe('pause also pauses the alert. Default: continue.'),
  })
  .partial();

const inlineSchema = ruleSchema.extend({
  any: list(ruleSchema).optional().describe('Rules, any of which makes a time due. Keys beside it are their defaults.'),
  concurrent: flag.optional().describe('Whether a check may begin while the one before it runs. Default: false.'),
  misfire: z.union([misfireSchema, strategy]).optional().describe('What happens to due times that were missed.'),
});

export const scheduleSchema = z
  .union([inlineSchema, z.string().trim()])
  .describe('A rule, a list of rules under "any", or the name of one of the project\'s schedules.');
type Written = z.output<typeof scheduleSchema>;

export interface ScheduleContext extends RuleContext {
  schedules: Record<string, Written>;
}

/** A default that gives times gives way to a rule that gives them in another manner. */
function withDefaults(own: WrittenRule, defaults: WrittenRule): WrittenRule {
  const kept = { ...defaults };
  if (own.at || own.every) delete kept.cron;
  if (own.cron || own.every?.unit === 'ms') delete kept.at;
  if (own.cron || (own.at && kept.every?.unit === 'ms')) delete kept.every;
  if (!own.every && defaults.every && !kept.every) delete kept.counted_from;
  return { ...kept, ...own };
}

function resolveInline(written: z.output<typeof inlineSchema>, context: RuleContext): Schedule {
  const { any, concurrent = false, misfire, ...defaults } = written;
  if (any?.length === 0) throw new Problem(['any'], '"any" has no rule, so nothing is due. Add one.');
  const rules = (any ?? [{}]).map((own, index) => {
    const rule = withDefaults(own, defaults);
    if (Object.keys(rule).every((key) => key === 'timezone' || key === 'calendar')) {
      throw new Problem(any ? ['any', index] : [], 'This does not say when to run. Add "every", "at" or "cron".');
    }
    return resolveRule(rule, context, (key) => (key in own ? ['any', index, key] : [key]));
  });
  const policy = typeof misfire === 'string' ? { strategy: misfire } : (misfire ?? {});
  const zones = new Set(rules.map((rule) => rule.timezone));
  const ownCalendar = defaults.calendar ?? any?.find((rule) => rule.calendar)?.calendar;
  return {
    rules,
    timezone: defaults.timezone ?? (zones.size === 1 ? [...zones][0] : undefined) ?? context.timezone,
    concurrent,
    misfire: {
      strategy: policy.strategy ?? 'once',
      threshold: policy.threshold ?? 10 * MINUTE,
      report: policy.report ?? true,
      pause: policy.then === 'pause',
    },
    countedFromLastRun: rules.some((rule) => rule.fromLastRun),
    businessCalendar: ownCalendar === undefined ? rules[0]?.calendar : findCalendar(ownCalendar, context, ['calendar']),
  };
}

function unknownName(name: string, known: string[]): Problem {
  if (/^@|^[\d*]\S*( +\S+){4}/.test(name)) {
    return new Problem([], `"${name}" is not the name of a schedule. Write {cron: "${name}"}.`);
  }
  const fix = known.length > 0 ? suggest(name, known) : 'Write a rule, such as {every: 15m} or {at: "06:00"}.';
  return new Problem([], `There is no schedule "${name}" under "schedules" in rowbell.yaml. ${fix}`);
}

/** Throws a Problem whose path is within the schedule. */
export function resolveSchedule(written: Written, context: ScheduleContext): Schedule {
  const trail: string[] = [];
  let current = written;
  while (typeof current === 'string') {
    if (!Object.hasOwn(context.schedules, current)) throw unknownName(current, Object.keys(context.schedules));
    if (trail.includes(current)) {
      throw new Problem([], `These schedules form a cycle: ${[...trail, current].join(' names ')}. Give one a rule.`);
    }
    trail.push(current);
    current = context.schedules[current] as Written;
  }
  try {
    return resolveInline(current, context);
  } catch (error) {
    if (!(error instanceof Problem) || trail.length === 0) throw error;
    throw new Problem([], `In ${['schedules', trail.at(-1), ...error.path].join('.')}: ${error.message}`);
  }
}
