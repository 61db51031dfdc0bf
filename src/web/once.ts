import { setTimeout as pause } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import { hashSecret } from '../rules/secrets.ts';
import { claimSubmission, endSubmission, outcomeOfSubmission } from '../store/submissions.ts';
import { type Env, fieldsOf, localPath } from './visit.ts';

/** Longer than a browser's user waits. Whoever had the form in hand may have died. */
const PATIENCE = 30_000;

/** A form that is sent again, as by a double tap, does nothing and leads where it led the first time. */
export const once: MiddlewareHandler<Env> = async (c, next) => {
  const fields = await fieldsOf(c);
  if (c.req.method !== 'POST' || !fields.get('once')) return next();
  const { store } = c.var.context;
  const hash = hashSecret(`${c.req.path} ${fields}`);
  for (const end = performance.now() + PATIENCE; !(await claimSubmission(store, hash)); await pause(100)) {
    const location = await outcomeOfSubmission(store, hash);
    if (location !== undefined) return c.redirect(location || c.req.path, 303);
    if (performance.now() > end) return c.redirect(localPath(fields.get('back')) ?? '/', 303);
  }
  await next();
  const location = c.res.headers.get('location') ?? undefined;
  // A path may hold a secret, and then leads only to itself.
  await endSubmission(store, hash, location === c.req.path ? '' : location);
};
