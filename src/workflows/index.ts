export { check } from './check.ts';
export { canary, plan, sweep } from './chores.ts';
export { delivery } from './delivery.ts';
export { response } from './response.ts';
