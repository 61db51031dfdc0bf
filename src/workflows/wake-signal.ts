import { condition, defineSignal, setHandler } from '@temporalio/workflow';
import { WAKE_SIGNAL } from './contract.ts';

/** Remembers the signal from one look at the store to the wait after it, so that none is missed in between. */
export class WakeSignal {
  woken = false;

  constructor() {
    setHandler(defineSignal(WAKE_SIGNAL), () => {
      this.woken = true;
    });
  }

  reset(): void {
    this.woken = false;
  }

  async wait(timeout: number): Promise<void> {
    await condition(() => this.woken, timeout);
  }
}
