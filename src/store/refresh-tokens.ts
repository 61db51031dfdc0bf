import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { lock, type Store } from './database.ts';

const CIPHER = 'aes-256-gcm';
const [NONCE, TAG] = [12, 16];

const derive = (secret: string, purpose: string): Buffer =>
  Buffer.from(hkdfSync('sha256', secret, '', `rowbell ${purpose}`, 32));

function seal(key: Buffer, text: string): Buffer {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv(CIPHER, key, nonce);
  const body = Buffer.concat([cipher.update(text), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), body]);
}

function unseal(key: Buffer, sealed: Buffer): string {
  const cipher = createDecipheriv(CIPHER, key, sealed.subarray(0, NONCE)).setAuthTag(
    sealed.subarray(NONCE, NONCE + TAG),
  );
  return Buffer.concat([cipher.update(sealed.subarray(NONCE + TAG)), cipher.final()]).toString();
}

/**
 * A provider may replace a refresh token each time it is used. The latest is kept under a key made from the configured
 * one, which the store never has. Processes take turns, since some providers accept each token only once.
 */
export function rotateRefreshToken(
  store: Store,
  configured: string,
  use: (latest: string) => Promise<string | undefined>,
): Promise<void> {
  const [id, key] = [derive(configured, 'id'), derive(configured, 'key')];
  return store.transaction(async (tx) => {
    await lock(tx, `refresh-token/${id.toString('hex')}`);
    const stored = await tx.one<{ sealed: Buffer }>('select sealed from rowbell.refresh_tokens where id = $1', [id]);
    const next = await use(stored ? unseal(key, stored.sealed) : configured);
    if (next)
      await tx.run('insert into rowbell.refresh_tokens values ($1, $2) on conflict (id) do update set sealed = $2', [
        id,
        seal(key, next),
      ]);
  });
}
