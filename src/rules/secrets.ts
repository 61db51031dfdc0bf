import { hash, randomBytes } from 'node:crypto';

/** All that the store keeps of a link, a session or a token. */
export function hashSecret(secret: string): Buffer {
  return hash('sha256', secret, 'buffer');
}

export const newSecret = (bytes: number): string => randomBytes(bytes).toString('base64url');
