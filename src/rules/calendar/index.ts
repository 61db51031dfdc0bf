export { addDuration, daysRemoved } from './business-days.ts';
export { scheduleInWords } from './describe.ts';
export { dueTimes, isDue } from './due-times.ts';
export { excludedSpans } from './exclusions.ts';
export { type FiringSpec, firesAt, firingSpec } from './firing-spec.ts';
export type { Pattern } from './patterns.ts';
export { scheduleProblems } from './problems.ts';
