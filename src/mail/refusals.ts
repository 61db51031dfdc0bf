const MINUTE = 60_000;
const LONGEST = 15 * MINUTE;

/** Keeps us from a server that has refused our login, since providers lock an account that goes on trying. */
export class Refusals {
  #count = 0;
  #until = 0;
  #error?: Error;

  /** The first is tried again at once, as a new token may help. After that it waits 1, 2, 4… minutes. */
  note(error: Error): void {
    this.wait(error, this.#count++ === 0 ? 0 : Math.min(MINUTE * 2 ** (this.#count - 2), LONGEST));
  }

  /** For as long as the server itself asks. */
  wait(error: Error, delay: number): void {
    this.#error = error;
    this.#until = Date.now() + delay;
  }

  clear(): void {
    this.#count = 0;
  }

  throwIfWaiting(): void {
    if (Date.now() < this.#until)
      throw new Error(`${this.#error?.message} (The next try is in ${Math.ceil((this.#until - Date.now()) / 1000)}s.)`);
  }
}
