import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import * as workflows from '../../src/workflows/index.ts';
import { HISTORIES } from '../harness/histories.ts';

Runtime.install({
  logger: new DefaultLogger('ERROR'),
  telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
});
const options = { workflowBundle: { codePath: join(import.meta.dirname, '../../dist/workflows/bundle.js') } };
const files = readdirSync(HISTORIES);
const read = (file) => readFileSync(join(HISTORIES, file), 'utf8');

test('every workflow has a recorded history', () => {
  expect([...new Set(files.map((file) => file.split('-')[0]))].sort()).toEqual(Object.keys(workflows).sort());
});

test('every recorded history replays', async () => {
  const histories = files.map((file) => ({ workflowId: file, history: JSON.parse(read(file)) }));
  const results = [];
  for await (const { workflowId, error } of Worker.runReplayHistories(options, histories))
    results.push([workflowId, error?.message]);
  expect(results).toEqual(files.map((file) => [file, undefined]));
});

test('a history that the code no longer follows does not', async () => {
  const changed = read(files.find((file) => file.startsWith('check-') && read(file).includes('"evaluate"'))).replace(
    '"evaluate"',
    '"other"',
  );
  await expect(Worker.runReplayHistory(options, JSON.parse(changed))).rejects.toThrow(/determinism/i);
});
