import builder, { type Builder } from 'junit-report-builder';
import type { TestResult } from './run-tests.ts';

export function writeJunit(path: string, results: TestResult[]): void {
  // Its types describe an ES module, which it is not.
  const report = (builder as unknown as Builder).newBuilder();
  const suite = report.testSuite().name('rowbell');
  for (const { file, seconds, failure } of results) {
    const test = suite.testCase().className('rowbell').name(file).file(file).time(seconds);
    if (!failure) continue;
    const text = `${file}:${failure.line}: ${failure.message}`;
    test.failure(text.split('\n')[0]).stacktrace(text);
  }
  report.writeTo(path);
}
