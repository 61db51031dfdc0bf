/** A quarter of the time that it has waited so far: quick after a blip, and gentle through a long outage. */
export function backOff(age: number): number {
  return Math.min(Math.max(age / 4, 2000), 600_000);
}
