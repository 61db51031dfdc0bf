import { createWriteStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Option } from 'commander';
import { counted } from '../base/counted.ts';
import { UsageError } from '../base/problem.ts';
import type { ErasureResult } from '../operations/erase.ts';
import { erase, erasures } from '../operations/erase.ts';
import { EXPORT_FORMATS, exportRequests } from '../operations/export.ts';
import { pseudonym } from '../store/erasures.ts';
import type { Register } from './invocation.ts';
import { command, define } from './invocation.ts';
import { indent, paragraphs, table } from './output.ts';

/** A file that is cut short must not pass for the whole. A device or a pipe cannot be swapped in. */
async function writeWhole(file: string, content: AsyncIterable<Uint8Array>): Promise<void> {
  if ((await stat(file).catch(() => undefined))?.isFile() === false) return pipeline(content, createWriteStream(file));
  const partial = `${file}.${process.pid}.part`;
  try {
    await pipeline(content, createWriteStream(partial, { mode: 0o600 }));
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}

function describeErasure({ id, dry_run, counts, kept }: ErasureResult): string {
  const rows = Object.entries(counts);
  return paragraphs(
    rows.length === 0
      ? 'The store holds nothing of that.'
      : table(
          ['table', dry_run ? 'would be erased in' : 'erased in'],
          rows.map(([name, count]) => [name, counted(count, 'row')]),
        ),
    id && `It is recorded as erasure ${id}.`,
    kept.length > 0 && `This stays:\n${indent(kept.join('\n'))}`,
  );
}

export const register: Register = (program, cli) => {
  const example = 'export requests --from 2027-01-01 --to 2027-03-31 -o q1.xlsx';
  command(
    define(program, 'export', example),
    'requests [alert]',
    'a line for each person who was asked or answered',
    example,
  )
    .option('--from <time>', 'those that ended since then; an open one counts by its start')
    .option('--to <time>', 'and up to then; a date includes its day')
    .addOption(new Option('--format <format>', "default: by the file's name, or else csv").choices(EXPORT_FORMATS))
    .option('-o, --output <file>', 'default: standard output')
    .action(async (alert, { from, to, output, ...given }) => {
      const ending = extname(output ?? '').toLowerCase();
      const named = EXPORT_FORMATS.find((each) => `.${each}` === ending);
      if (ending && !named && !given.format)
        throw new UsageError(
          `A name that ends in ${ending} says no format. Pass --format, or end it in ${EXPORT_FORMATS.map((each) => `.${each}`).join(', ')}.`,
        );
      const format = given.format ?? named ?? (cli.json ? 'json' : 'csv');
      if (!output && format !== 'json' && (cli.json || (format === 'xlsx' && process.stdout.isTTY)))
        throw new UsageError(`Give the ${format} a file to go to, with -o FILE.`);
      const content = await exportRequests(await cli.open(), { alert, from, to, format });
      if (output) await writeWhole(output, content);
      else await pipeline(content, process.stdout, { end: false });
      if (output) cli.print({ file: output, format }, () => `Wrote ${output}.`);
    });

  define(program, 'erase', 'erase --alert late-orders --key 10248 --dry-run')
    .option('--alert <alert>', 'with --key: one of its rows')
    .option('--key <key>', 'as for `why`; or column=value, where the alert has no key')
    .option('--dry-run', 'only count what would go')
    .action(async (address, { alert, key, dryRun }) => {
      const result = await erase(await cli.open(), { address, alert, key, dryRun }, cli.user);
      cli.print(result, () => describeErasure(result));
    });

  define(program, 'erasures', 'erasures').action(async () => {
    const lines = await erasures(await cli.open());
    const rows = lines.map(({ id, at, actor, alert }) => [
      id,
      cli.time(at),
      actor,
      alert ? `a row of ${alert}` : `a person, now ${pseudonym(id)}`,
    ]);
    cli.print(lines, () => (rows.length > 0 ? table(['erasure', 'at', 'by', 'of'], rows) : 'Nothing has been erased.'));
  });
};
