import { expect, test, vi } from 'vitest';
import { installationOf } from './installation.ts';
import { median, report, seconds } from './measure.ts';
import { TOUR, VALUES } from './tour.ts';

const ROUNDS = 3;

/** For each operation, its milliseconds by each interface. */
async function tour(exceptions) {
  const { project, visit, url } = await installationOf(exceptions);
  await project.check('broken');
  const { token } = await project.json('token', 'create', 'bench');
  const command = async (...args) => {
    const { code, stderr } = await project.cli(...(args.length === 1 ? args[0].split(' ') : args));
    expect(code, `${args}: ${stderr}`).toBe(0);
  };
  const api = async (path, body) => {
    const response = await fetch(`${url}/api${path}`, {
      headers: { authorization: `Bearer ${token}` },
      ...(body && { method: 'POST', body: typeof body === 'string' ? body : JSON.stringify(body) }),
    });
    const text = await response.text();
    expect(response.status, `${path}: ${text}`).toBe(200);
  };
  const lookUp = async (name) =>
    typeof VALUES[name] === 'function'
      ? VALUES[name](project)
      : (await project.store.query({ text: VALUES[name], rowMode: 'array' })).rows[0]?.[0];
  const filled = async (call) => {
    let text = JSON.stringify([call].flat());
    for (const [place, name] of text.matchAll(/\{(\w+)\}/g)) {
      const value = await vi.waitUntil(() => lookUp(name), { timeout: 60_000 });
      text = text.replace(place, () => JSON.stringify(String(value)).slice(1, -1));
    }
    return JSON.parse(text);
  };
  const times = TOUR.map(() => [[], [], []]);
  for (let round = 0; round < ROUNDS; round++)
    for (const [way, perform] of [command, api, visit].entries())
      for (const [index, [, ...calls]] of TOUR.entries()) {
        if (!calls[way]) continue;
        const args = await filled(calls[way]);
        times[index][way].push(1000 * (await seconds(() => perform(...args))));
      }
  await project.kill();
  return times.map((ways) => ways.map(median));
}

test('operations by command line, API and console, with a thousand exceptions and with a million', async () => {
  const [small, large] = [await tour(1000), await tour(1_000_000)];
  for (const [index, [operation]] of TOUR.entries()) {
    const figures = ['command', 'API', 'console'].flatMap((name, way) =>
      small[index][way] ? `${name} ${small[index][way].toFixed(0)} → ${large[index][way].toFixed(0)} ms` : [],
    );
    report(operation, figures.join(', '));
  }
});
