// One Temporal for all test files. Each project gets a namespace of its own.
import { startTemporal } from '../../src/dev/temporal.ts';

export default async function setup({ provide }) {
  const temporal = await startTemporal();
  provide('temporalAddress', temporal.address);
  return () => temporal.stop();
}
