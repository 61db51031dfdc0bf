import type { Row } from '../../base/rows.ts';
import { type Action, isRequest, RESPONSE_NAMES, type RequestAction } from '../../definitions/alert/action.ts';
import type { Alert } from '../../definitions/alert/alert.ts';
import { chainOf } from '../../definitions/alert/recheck.ts';
import { textsOf } from '../../definitions/alert/statement.ts';
import { localsOf } from '../../rules/facts.ts';
import { keyHasher, toHex } from '../../rules/keys.ts';
import type { Facts } from '../../rules/payload.ts';
import { requestsOf } from '../../rules/planner.ts';
import { waitingAsks } from '../../rules/row-changes.ts';
import { Watcher } from '../../rules/when-changed.ts';
import { getAlert } from '../../store/alerts.ts';
import { batches } from '../../store/batches.ts';
import { now } from '../../store/clock.ts';
import { setTold } from '../../store/exceptions.ts';
import { clearOwed, openAsks } from '../../store/requests.ts';
import { holds } from '../../templates/render.ts';
import { recordActions } from '../ledger.ts';
import { amend, belongingOf, type LockedRequest } from './locked.ts';

const NEXT_CHECK = 'It is asked about again if a check finds it.';

/** The row as it is now, with nothing left of the replies that it has had. */
function freshFacts({ request, action }: LockedRequest, row: Row): Facts {
  const { facts } = request.payload;
  const fromReplies =
    'response' in action.extras ? Object.keys({ ...action.extras, ...RESPONSE_NAMES }) : Object.keys(action.extras);
  const extras = Object.entries(facts.extras ?? {}).filter(
    ([name]) => !fromReplies.includes(name) && !name.startsWith('previous.'),
  );
  return { ...facts, row, extras: facts.extras && Object.fromEntries(extras) };
}

/** The chain's first request if it still applies, and any other that only the change has brought to apply: a higher tier, say. */
function nowApplying(alert: Alert, first: RequestAction, beside: Action[], then: Facts, fresh: Facts): RequestAction[] {
  const applies = ({ condition }: Action, facts: Facts): boolean => {
    try {
      return holds(condition, localsOf(alert, facts), alert);
    } catch {
      // Performing it fails in the same way, and tells the owner.
      return facts === fresh;
    }
  };
  return beside.filter(isRequest).filter((each) => applies(each, fresh) && (each === first || !applies(each, then)));
}

/** Asks about an outdated request's row from the start of its chain, or leaves that to a check. Says which it did. */
export async function askAnew(locked: LockedRequest, row: Row | undefined): Promise<string> {
  const { context, tx, request } = locked;
  const { facts } = request.payload;
  const leaveToCheck = async (): Promise<string> => {
    await amend(locked, { ask_again: !locked.alert.event });
    return locked.alert.event ? 'It is not asked about again.' : NEXT_CHECK;
  };
  // As the alert is now, so that a fix to it is in force.
  const record = await getAlert(tx, request.alert_id);
  const alert = await context.revision(record.revision_id, tx);
  const first = alert.actions.get(chainOf(locked.alert, locked.action)[0].id);
  const set = alert.sets.find(({ name }) => name === facts.check.actionSet);
  if (
    !row ||
    record.dropped_at ||
    !alert.enabled ||
    !set ||
    !isRequest(first) ||
    textsOf(alert).join() !== textsOf(locked.alert).join()
  )
    return leaveToCheck();

  const watcher = new Watcher(alert.when_changed, facts.columns);
  const asked = watcher.reported(null, facts.row ?? [], 'baseline');
  const previous = watcher.extras(asked, row, 'changed');
  const fresh = freshFacts(locked, row);
  if (previous) fresh.extras = { ...fresh.extras, ...previous };
  const key = toHex(keyHasher(set.key, facts.columns)(row));
  const asks = requestsOf(set);
  const others = await openAsks(tx, request.scope_id as number, [key], new Date(await now(tx)));
  const open = waitingAsks(
    alert,
    asks,
    others.map((each) => ({ ...each, elsewhere: true })),
    fresh,
  );
  const beside = set.entries.flatMap((entry): Action[] => {
    if (entry.type === 'escalate') return entry.steps.find((step) => step.includes(first)) ?? [];
    return entry.type === 'threshold' ? entry.detail : [entry];
  });
  const applying = nowApplying(alert, first, beside, facts, fresh);
  if (applying.length === 0) return leaveToCheck();
  // This is the news of the change, which a check must not ask about a second time.
  if (previous) await setTold(tx, request.scope_id as number, key, watcher.reported(asked, row, 'changed'));
  await clearOwed(tx, request.id);
  const wanted = applying.filter((each) => !open.includes(asks.indexOf(each)));
  for (const action of wanted) {
    const ask = asks.indexOf(action);
    const belonging = { ...belongingOf(request, batches.request(request.id, `anew-${ask}`)), key };
    await recordActions(context, tx, belonging, {
      alert,
      revision: record.revision_id,
      actions: [action],
      facts: { ...fresh, ask },
    });
  }
  return wanted.length > 0
    ? 'A new request asks about the row as it is now.'
    : 'Another request asks about the row as it is now.';
}
