export { ping, temporalClient } from './connection.ts';
export * from './reset.ts';
export * from './schedules.ts';
export * from './workflows.ts';
