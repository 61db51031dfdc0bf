import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { BIN, run } from '../test/harness/base-project.ts';
import { Project } from '../test/harness/project.ts';

export function median(values) {
  return percentile(values, 0.5);
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
}

export async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Runs the contenders in turns, so that a busy moment falls on all of them, and gives each one's median. */
export async function inTurns(rounds, ...contenders) {
  const results = contenders.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, contender] of contenders.entries()) results[index].push(await contender(round));
  return results.map(median);
}

export function report(work, figures, met) {
  console.log(`${met === undefined ? '      ' : met ? 'met   ' : 'MISSED'} ${work}: ${figures}`);
}

/** The most memory that a process has held, in MB. */
export function peak({ child }) {
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1024);
}

export function reportGrowth(what, small, large) {
  const [time, memory] = [large.time / small.time, large.memory / small.memory];
  const figures = `${small.time.toFixed(2)} s → ${large.time.toFixed(2)} s (${time.toFixed(1)}×), ${small.memory} MB → ${large.memory} MB (${memory.toFixed(2)}×)`;
  report(`ten times the ${what}`, figures, time <= 12 && memory <= 1.5);
}

export function program(name, ...args) {
  const child = fork(new URL(`./programs/${name}.mjs`, import.meta.url), args.map(String), { execArgv: [] });
  onTestFinished(() => child.kill('SIGKILL'));
  return child;
}

export async function answerOf(child) {
  return (await once(child, 'message'))[0];
}

/** An SMTP server in a process of its own, which only counts. */
export async function startSink(delay = 0) {
  const child = program('sink', delay);
  const port = await answerOf(child);
  const ask = (message) => {
    child.send(message);
    return answerOf(child);
  };
  return { port, url: `smtp://127.0.0.1:${port}`, ask };
}

export async function projectOf(options) {
  const project = await Project.create({
    ...options,
    alerts: { empty: { query: 'select 1 where false', actions: [] }, ...options.alerts },
  });
  onTestFinished(() => project.close());
  await project.apply();
  return project;
}

/** From the claim to the end, as history has it. */
export async function checkTime(project, alert, request) {
  const { status, error, started_at, finished_at } = await project.check(alert, request);
  if (status !== 'succeeded') throw new Error(`${alert} ${status}: ${error}`);
  return (finished_at - started_at) / 1000;
}

/** So that its peak memory is that of what follows. */
export async function freshWorker(project) {
  await project.kill();
  return { server: await project.serve() };
}

const PEAK = "data:text/javascript,process.on('exit', () => console.error(process.resourceUsage().maxRSS))";

/** A command's seconds, its peak memory in MB, and its output. */
export async function commandCost(project, ...args) {
  let result;
  const time = await seconds(async () => {
    result = await run(process.execPath, ['--import', PEAK, BIN, '-C', project.dir, ...args], { encoding: 'buffer' });
  });
  if (result.code !== 0) throw new Error(String(result.stderr));
  return { time: time.toFixed(0), memory: Math.round(Number(String(result.stderr)) / 1024), stdout: result.stdout };
}
