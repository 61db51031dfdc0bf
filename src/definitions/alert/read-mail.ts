import { posix } from 'node:path';
import { readAddresses } from '../../base/addresses.ts';
import { at, type Path, Problem } from '../../base/problem.ts';
import { namesUsed } from '../../templates/names.ts';
import { inlinePartials, originOf } from '../../templates/partials.ts';
import type { Common, Email, Layout, Picture } from './action.ts';
import { inTemplates, partialReader } from './files.ts';
import type { Attach, EmailFile } from './mail-schema.ts';
import { checkRecipients, type Setting } from './setting.ts';

/** A picture that is neither on the web nor chosen by the row. */
const LOCAL_PICTURE =
  /(<img\b[^>]*?\ssrc\s*=\s*)(?:"(?:cid:)?([^":{}]+)"|'(?:cid:)?([^':{}]+)'|(?:cid:)?([^\s"':{}>]+)(?=[\s>]))/gi;

function readLayout(name: string, { files, expand }: Setting): Layout {
  const pictures = new Map<string, Picture>();
  const whole = inlinePartials(`{% render "${name}" %}`, partialReader(files));
  const chosen = /<img\b[^>]*?\ssrc\s*=\s*["']?(?!\/\/)[\w./-]+\{[{%]/i.exec(whole);
  if (chosen)
    throw new Problem(
      [],
      "a picture's file is written out. To choose among several, use {% if %} around each <img>.",
      originOf(whole, chosen.index),
    );
  const source = whole.replace(LOCAL_PICTURE, (match, start: string, ...rest: (string | number | undefined)[]) => {
    const written = String(rest[0] ?? rest[1] ?? rest[2]);
    if (written.startsWith('//')) return match;
    const origin = originOf(whole, rest[3] as number);
    const path = posix.join(posix.dirname(origin?.file ?? inTemplates(name)), written.replaceAll('%20', ' '));
    try {
      const filename = posix.basename(path);
      const cid = pictures.get(path)?.cid ?? `picture${pictures.size + 1}@rowbell`;
      pictures.set(path, { cid, filename, content: files.bytes(path) });
      return `${start}"cid:${cid}"`;
    } catch (error) {
      throw new Problem([], (error as Error).message, origin);
    }
  });
  if (!namesUsed(source).globals.some((used) => used.name === 'content'))
    throw new Problem([], 'a layout needs {{ content }}, where the message goes.', {
      file: inTemplates(name),
      line: 1,
    });
  return { source: expand(source), pictures: [...pictures.values()] };
}

function readAttach({ file, ...attach }: Attach, path: Path, { files }: Setting): Email['attach'][number] {
  if (file === undefined) {
    const format = attach.format ?? (!attach.delimiter && /\.xlsx$/i.test(attach.filename ?? '') ? 'xlsx' : 'csv');
    if (format === 'xlsx' && attach.delimiter)
      throw new Problem([...path, 'delimiter'], 'a workbook has no delimiter.');
    return { ...attach, format };
  }
  const other = (['format', 'columns', 'delimiter'] as const).find((key) => attach[key] !== undefined);
  if (other)
    throw new Problem(
      [...path, other],
      `"${other}" is for the rows, and "file" is attached as it is. Make them two entries.`,
    );
  const name = posix.normalize(file.replaceAll('\\', '/'));
  return {
    filename: attach.filename ?? posix.basename(name),
    content: at([...path, 'file'], () => files.bytes(name)),
  };
}

export function readMail(file: EmailFile, { path: above, level }: Common, isRequest: boolean, setting: Setting): Email {
  const path = [...above, 'email'];
  const refuse = (key: string, message: string): never => {
    throw new Problem([...path, key], message);
  };
  const { layout, attach = [], from, reply_to = [], snooze, columns } = file;
  if (from && readAddresses(from).good.length > 1) refuse('from', '"from" is one address.');
  if (isRequest && reply_to.length > 0)
    refuse('reply_to', 'the replies to a request must come to Rowbell, so it takes no "reply_to".');
  if (snooze !== undefined && (isRequest || level !== 'detail'))
    refuse('snooze', '"snooze" is for a detail mail that is no request.');
  if (snooze === 0) refuse('snooze', '"snooze" must be longer than 0.');
  if (columns?.length === 0) refuse('columns', '"columns" needs at least one.');
  checkRecipients(reply_to, [...path, 'reply_to'], setting.lists);
  return {
    ...file,
    layout: layout === undefined ? undefined : at([...path, 'layout'], () => readLayout(layout, setting)),
    attach: attach.map((each, index) => readAttach(each, [...path, 'attach', index], setting)),
  };
}
