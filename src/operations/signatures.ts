import type { Context } from '../engine/context.ts';
import { forgetSignature, signatureOf } from '../store/signatures.ts';
import { personNamed } from './find.ts';

/** The lines that pass as this person's signature, or did until now. */
export async function signature({ store }: Context, address: string, forget = false): Promise<string[]> {
  const person = personNamed(address);
  const lines = (await signatureOf(store, person)).map(({ text }) => text).filter(Boolean);
  if (forget) await forgetSignature(store, person);
  return lines;
}
