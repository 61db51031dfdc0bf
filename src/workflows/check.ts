import { type CheckInput, type Claim, checkBatch } from './contract.ts';
import { type Host, WakeSignal } from './host.ts';
import { performBatch } from './perform-batch.ts';

/** One run is at most one check. It continues as new while more are owed. */
export async function checkWorkflow(host: Host, input: CheckInput): Promise<void> {
  let claim: Claim;
  try {
    claim = await claimInTime(host, input);
    if (claim.check) await runCheck(host, input, claim);
  } catch (error) {
    await host.ifCancelled(() => host.steps().finish(input, 'cancelled'));
    await host.shielded(() => host.steps().finish(input, 'broken'));
    throw error;
  }
  if (claim.more) await host.continueAsNew({ alert: input.alert, alertId: input.alertId } satisfies CheckInput);
}

/** A check that was asked for later waits here, and looks again when it is rescheduled. */
async function claimInTime(host: Host, input: CheckInput): Promise<Claim> {
  const firedAt = input.revision ? host.firedAt() : undefined;
  const signal = new WakeSignal(host);
  for (;;) {
    signal.reset();
    const claim = await host
      .steps({ quick: true })
      .claim(host.wasReset() ? { ...input, reset: true } : input, firedAt ?? null);
    if (claim.check !== undefined || claim.until === undefined) return claim;
    const waiting = `Waiting until ${new Date(claim.until).toISOString()}`;
    host.describe(waiting);
    await signal.wait(Math.max(100, claim.until - host.now()), waiting);
  }
}

async function runCheck(
  host: Host,
  input: CheckInput,
  { check: id, actionSets, fresh }: Claim & { check: string },
): Promise<void> {
  let tagged = input.check !== undefined;
  // Temporal Cloud bills for it, so a check that is over at once goes without.
  const tag = (): void => {
    if (!tagged) host.tag(id);
    tagged = true;
  };
  host.describe(`Check ${id}. For its rows and actions: \`rowbell show ${id}\``);
  for (const [position, name] of actionSets.entries()) {
    const quick = fresh && position === 0;
    const evaluated = await host.steps({ summary: name || undefined, quick, beforeSlow: tag }).evaluate(id, position);
    if (evaluated.ended) return;
    tag();
    if (evaluated.actions) await performActions(host, id);
  }
  await host.steps({ quick: true }).finish({ ...input, check: id }, 'completed');
}

/** It waits for each check that an action waits for. Once its history grows long, a delivery does the rest. */
async function performActions(host: Host, id: string): Promise<void> {
  const signal = new WakeSignal(host);
  for (;;) {
    signal.reset();
    const { awaits, wait = 0 } = await performBatch(host, { batch: checkBatch(id), check: id }, host.queue());
    if (!awaits || host.isLong()) return;
    await signal.wait(wait);
  }
}
