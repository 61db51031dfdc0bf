import { Option } from 'commander';
import { counted } from '../base/counted.ts';
import { UsageError } from '../base/problem.ts';
import { type RequestLine, requests, stateOf } from '../operations/requests.ts';
import { awaitOutcome, reassign, respond, withdraw } from '../operations/respond.ts';
import { signature } from '../operations/signatures.ts';
import { REQUEST_STATUSES } from '../store/requests.ts';
import { collect, collectPair, define, type Invocation, type Register, wholeNumber } from './invocation.ts';
import { indent, paragraphs, table } from './output.ts';

async function readInput(limit: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > limit) throw new UsageError('The mail is larger than 25 MB.');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A mail server that pipes to a command keeps the mail and tries again on this code, and bounces it on any other. */
const EX_TEMPFAIL = 75;

/** Long enough for a worker that is running, and short enough where none is. */
const OUTCOME_PATIENCE = 10_000;

export async function reportOutcome(
  cli: Invocation,
  answered: RequestLine,
  wait: boolean,
  retried = false,
): Promise<void> {
  const line = wait ? await awaitOutcome(await cli.connect(), answered, OUTCOME_PATIENCE) : answered;
  const { id, status, response, responder, carried_out, note } = line;
  const outcome =
    carried_out === null
      ? 'It is being carried out.'
      : carried_out
        ? 'It was carried out.'
        : `It was not carried out: ${note?.replace(/\.$/, '')}.`;
  const state =
    status === 'answered'
      ? `Request ${id} is answered: ${response} by ${responder}. ${outcome}`
      : retried
        ? `The actions of request ${id} are being retried.`
        : `The vote is recorded, and request ${id} stays open.\n${line.standing}`;
  cli.print(
    line,
    () => `${state}\nFor ${status === 'open' && !retried ? 'more' : 'what ran'}: rowbell show request/${id}`,
  );
  if (carried_out === false) process.exitCode = 1;
}

export const register: Register = (program, cli) => {
  define(program, 'requests', 'requests --status open --user ann@example.com')
    .addOption(new Option('--status <status...>', 'only these').choices(REQUEST_STATUSES))
    .option('--user <address>', 'only those that this person was asked or may answer')
    .option('--limit <n>', 'the most to list (default: 50, or 10000 with --json)', wholeNumber)
    .action(async (alert, { status, user, limit = cli.json ? 10_000 : 50 }) => {
      const lines = await requests(await cli.open(), { alert, status, person: user, limit });
      const rows = lines.map((line) => [
        line.id,
        line.alert,
        stateOf(line),
        line.to.join(', '),
        cli.time(line.deadline),
        line.response
          ? `${line.response} by ${line.responder}`
          : line.votes.length > 0
            ? counted(line.votes.length, 'vote')
            : '',
        line.subject,
      ]);
      cli.print(lines, () =>
        rows.length > 0
          ? paragraphs(
              table(['request', 'alert', 'status', 'to', 'deadline', 'response', 'subject'], rows),
              rows.length === limit && '--limit shows more.',
            )
          : 'There are no such requests.',
      );
    });

  define(program, 'respond', 'respond 7 REJECT reason="too dear" --as ann@example.com')
    .argument('[name=value...]', "the answer's variables", collectPair, {})
    .option('--as <address>', 'enter the answer of someone who may answer (default: answer as yourself)')
    .option('--wait', 'wait up to 10 s to see whether it is carried out, and exit with 1 if it is not')
    .action(async (id, keyword, variables, { as, wait }) => {
      const line = await respond(await cli.open(), id, {
        keyword,
        variables,
        responder: as ?? cli.user,
        channel: 'command',
        operator: cli.user,
      });
      await reportOutcome(cli, line, wait === true);
    });

  define(program, 'reassign', 'reassign 7 raj@example.com')
    .option('--seat <person>', "with several seats, move only this person's")
    .action(async (id, address, { seat }) => {
      const line = await reassign(await cli.open(), id, address, cli.user, seat);
      cli.print(
        line,
        () =>
          `Request ${id} now waits for ${line.to.join(', ')}${line.deadline ? `, until ${cli.time(line.deadline)}` : ''}.`,
      );
    });

  define(program, 'withdraw', 'withdraw 7').action(async (id) => {
    cli.print(await withdraw(await cli.open(), id, cli.user), () => `Request ${id} is withdrawn.`);
  });

  define(program, 'signature', 'signature ann@example.com --forget')
    .option('--forget', 'forget them, so that the person is asked to confirm them again')
    .action(async (address, { forget }) => {
      const lines = await signature(await cli.open(), address, forget === true);
      cli.print({ address, lines }, () =>
        lines.length > 0
          ? `${forget ? 'Forgot' : 'These pass as signature'}:\n${indent(lines.join('\n'))}`
          : `No signature is known for ${address}.`,
      );
    });

  define(program, 'inbound', 'inbound < reply.eml')
    .option('--sender <address>', "the envelope's sender; empty for a bounce")
    .option('--recipient <address>', "the envelope's recipient; may be repeated", collect)
    .action(async ({ sender, recipient }) => {
      const { takeInMail, MAX_MAIL_BYTES } = await import('../operations/inbound.ts');
      const raw = await readInput(MAX_MAIL_BYTES);
      cli.failureCode = EX_TEMPFAIL;
      const received = await takeInMail(await cli.open(), 'stdin', raw, { from: sender, to: recipient });
      const words = {
        stored: `Stored as a reply to request ${received.request}.`,
        duplicate: 'This reply was stored before.',
        unknown: 'It belongs to no request, so nothing was done.',
      };
      cli.print(received, () => words[received.status]);
    });
};
