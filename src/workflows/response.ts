import { type FreshBatch, isDirect, REPLY_SIGNAL, type RequestState, type Seen } from './contract.ts';
import { type Host, WakeSignal } from './host.ts';

/** The signals that no step has dealt with yet. */
class Inbox extends WakeSignal {
  replied = false;
  /** The numbers, from 0, of the replies that came directly and not through a gateway. */
  readonly direct: number[] = [];

  constructor(host: Host) {
    super(host);
    let count = 0;
    host.onSignal(REPLY_SIGNAL, (reply) => {
      if (isDirect(reply)) this.direct.push(count);
      count++;
      this.woken = this.replied = true;
    });
  }

  override reset(): void {
    this.woken = this.replied = false;
  }
}

/** One request: it waits for those who were asked, reminds them, and ends by a reply or at its deadline. */
export async function responseWorkflow(host: Host, request: string): Promise<void> {
  const inbox = new Inbox(host);
  let inHand: FreshBatch[] = [];
  const step = async (name: 'advance' | 'judgeReply' | 'sendReminder' | 'closeAtDeadline'): Promise<RequestState> => {
    inbox.reset();
    const seen: Seen = { now: host.now(), direct: [...inbox.direct] };
    const state = await host.steps({ quick: true })[name](request, seen);
    inbox.direct.splice(0, seen.direct.length);
    host.describe(state.details);
    inHand = state.batches ?? [];
    if (inHand.length > 0) await host.steps({ quick: true }).followUp(request, inHand);
    inHand = [];
    return state;
  };

  try {
    let state = await step('advance');
    // Signals are accepted to the very end, and each deserves its line in the trail.
    while (state.open || inbox.woken) {
      if (!inbox.woken) {
        if (host.isLong()) await host.continueAsNew(request);
        await inbox.wait(state.wakeAt && Math.max(1, state.wakeAt - host.now()), state.details);
      }
      if (state.next && inbox.replied) state = await step('judgeReply');
      else if (state.next === 'reminder' && !inbox.woken) state = await step('sendReminder');
      else if (state.next === 'deadline' && !inbox.woken) state = await step('closeAtDeadline');
      // Its message has been accepted, a deputy begins or ends, or someone has acted by a command, a form or a button.
      else state = await step('advance');
    }
  } catch (error) {
    await host.ifCancelled(async () => {
      // As for a delivery that is cancelled. Notices still go out.
      for (const { batch, batch_kind } of inHand) if (batch_kind !== 'notice') await host.steps().abandon(batch);
      if (inHand.length > 0) await host.steps().followUp(request, inHand);
      if (inbox.direct.length > 0) await step('advance');
      await host.steps().withdraw(request);
    });
    throw error;
  }
}
