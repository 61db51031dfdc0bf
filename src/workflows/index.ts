export { check } from './check.ts';
export { plan, sweep } from './chores.ts';
export { delivery } from './delivery.ts';
export { response } from './response.ts';
