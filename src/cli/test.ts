import { destination, pino } from 'pino';
import { counted } from '../base/counted.ts';
import type { TestResult } from '../testing/run-tests.ts';
import { define, type Register, untilStopped } from './invocation.ts';
import { harmless, indent, progress } from './output.ts';

function describe({ file, seconds, failure }: TestResult): string {
  if (!failure) return `ok      ${file} (${seconds.toFixed(1)}s)`;
  const [title, ...lines] = failure.message.split('\n');
  return `FAILED  ${file}:${failure.line}: ${title}\n${indent(lines.join('\n'))}\n`;
}

export const register: Register = (program, cli) => {
  define(program, 'test', 'test tests/approval.yaml --junit report.xml')
    .option('--junit <file>', 'also write a JUnit report')
    .action(async (files: string[], { junit }) => {
      const { readTests, runTests } = await import('../testing/run-tests.ts');
      const tests = readTests(cli.dir, files);
      progress('Starting PostgreSQL');
      const results = await runTests(tests, {
        log: pino({ level: process.env.ROWBELL_LOG ?? 'silent' }, destination(2)),
        signal: untilStopped().signal,
        onResult(result) {
          progress('');
          if (!cli.json) process.stdout.write(`${harmless(describe(result))}\n`);
        },
      });
      const failed = results.filter(({ passed }) => !passed).length;
      cli.print(
        { passed: failed === 0, tests: results },
        () => `${counted(results.length, 'test')}: ${results.length - failed} passed, ${failed} failed.`,
      );
      if (failed > 0) process.exitCode = 1;
      if (junit) (await import('../testing/junit.ts')).writeJunit(junit, results);
    });
};
