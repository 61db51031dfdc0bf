import { Zip, ZipDeflate } from 'fflate';
import { BASE64_ROOM } from '../base/files.ts';
import type { MailFile } from '../channels/channel.ts';

export interface Attachment extends Omit<MailFile, 'content'> {
  open(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  /** What to tell a reader who does not get it. */
  missing: string;
}

export const CSV_TYPE = 'text/csv; charset=utf-8';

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
async function collect(chunks: ReturnType<Attachment['open']>, most: number): Promise<Buffer | undefined> {
  const all: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > most) return undefined;
    all.push(chunk);
  }
  return Buffer.concat(all);
}

/** The first form from `least` on that takes no more than `most` bytes. */
async function fitOne(attachment: Attachment, most: number, least: Form): Promise<{ form: Form; file?: MailFile }> {
  const { filename, contentType } = attachment;
  // A workbook is a zip already, and a customer expects a PDF as it is.
  const shrinks = contentType === CSV_TYPE;
  const plain = (least === 'plain' || (least === 'zipped' && !shrinks)) && (await collect(attachment.open(), most));
  if (plain) return { form: least, file: { filename, contentType, content: plain } };
  const content = shrinks && least !== 'left out' && (await collect(zipped(attachment), most));
  if (content)
    return {
      form: 'zipped',
      file: { filename: filename.replace(/\.\w+$/, '.zip'), contentType: 'application/zip', content },
    };
  return { form: 'left out' };
}

/** As much of these as `room` bytes of a mail hold. `form` is the largest that any of them has. */
export async function fitAttachments(
  attachments: Attachment[],
  room: number,
  least: Form = 'plain',
): Promise<{ form: Form; files: MailFile[]; missing: string[] }> {
  const fitted = new Map<Attachment, Awaited<ReturnType<typeof fitOne>>>();
  let most = room * BASE64_ROOM;
  // The project's own files go first, since only rows can be had in another way.
  for (const each of attachments.toSorted((a, b) => Number(Boolean(a.contentType)) - Number(Boolean(b.contentType)))) {
    const result = await fitOne(each, most, least);
    fitted.set(each, result);
    most -= result.file?.content.length ?? 0;
  }
  return {
    form: FORMS.find((form) => [...fitted.values()].some((each) => each.form === form)) as Form,
    files: attachments.flatMap((each) => fitted.get(each)?.file ?? []),
    missing: attachments.flatMap((each) => (fitted.get(each)?.file ? [] : each.missing)),
  };
}
