import { readFileSync } from 'node:fs';

export function readText(file: string): string {
  return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
}

/** Base64 in lines of 76 turns 57 bytes into 78. */
export const BASE64_ROOM = 57 / 78;
