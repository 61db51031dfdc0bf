import { Zip, ZipDeflate } from 'fflate';
import type { Message } from '../channels/channel.ts';

export interface Attachment {
  filename: string;
  open(): AsyncIterable<Buffer>;
  /** What to tell a reader who does not get it. */
  elsewhere: string;
}

/** From the most convenient to the smallest. */
export const FORMS = ['plain', 'zipped', 'left out'] as const;
export type Form = (typeof FORMS)[number];

async function* zipped({ filename, open }: Attachment): AsyncGenerator<Uint8Array> {
  const ready: Uint8Array[] = [];
  const zip = new Zip((_, chunk) => ready.push(chunk));
  const file = new ZipDeflate(filename);
  zip.add(file);
  for await (const chunk of open()) {
    file.push(chunk);
    yield* ready.splice(0);
  }
  file.push(new Uint8Array(), true);
  zip.end();
  yield* ready;
}

/** Nothing, as soon as it is larger than this. */
async function collect(chunks: AsyncIterable<Uint8Array>, most: number): Promise<Buffer | undefined> {
  const all: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > most) return undefined;
    all.push(chunk);
  }
  return Buffer.concat(all);
}

/** The first form from `least` on that takes no more than `room` bytes of a mail. */
export async function fitAttachment(
  attachment: Attachment,
  room: number,
  least: Form = 'plain',
): Promise<{ form: Form; file?: Message['attachment'] }> {
  // Base64 in lines of 76 turns 57 bytes into 78.
  const most = (room * 57) / 78;
  const { filename } = attachment;
  const plain = least === 'plain' && (await collect(attachment.open(), most));
  if (plain) return { form: 'plain', file: { filename, contentType: 'text/csv; charset=utf-8', content: plain } };
  const content = least !== 'left out' && (await collect(zipped(attachment), most));
  if (content)
    return {
      form: 'zipped',
      file: { filename: filename.replace(/\.\w+$/, '.zip'), contentType: 'application/zip', content },
    };
  return { form: 'left out' };
}
