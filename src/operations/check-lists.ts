import type { Context } from '../engine/context.ts';
import { type Evaluation, evaluationsOf } from '../store/evaluations.ts';
import { checkActionsListing, checkRowsListing } from '../store/exception-lists.ts';
import { type Listed, listed } from '../store/listing.ts';
import { logListing } from '../store/logs.ts';
import { type ActionLine, actionsList, type CheckLine, historyList, type RowLine, rowLine } from './history.ts';
import { type RequestLine, requestsList } from './requests.ts';

export interface CheckLists {
  sets: (Evaluation & { rows: Listed<RowLine> })[];
  actions: Listed<ActionLine>;
  requests: Listed<RequestLine>;
  started: Listed<CheckLine>;
  log: Listed<{ at: Date; message: string }>;
}

/** All that a check has left, however much that is. */
export async function listsOfCheck(context: Context, id: string): Promise<CheckLists> {
  const { store } = context;
  return {
    sets: (await evaluationsOf(store, id)).map((set) => ({
      ...set,
      rows: listed(store, checkRowsListing(id, set.position, set.columns), (row) => rowLine(set.columns, row)),
    })),
    actions: actionsList(context, checkActionsListing(id)),
    requests: requestsList(context, { check: id }),
    started: await historyList(context, { parent: id }),
    log: listed(store, logListing(id), (line) => line),
  };
}
