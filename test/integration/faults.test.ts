import { randomInt } from 'node:crypto';
import { onTestFinished, test } from 'vitest';
import { checkPromises } from '../soak/checks.ts';
import { causeFaults, KIND_COUNT, MailFaults } from '../soak/faults.ts';
import { Installation } from '../soak/installation.ts';
import { Load, SHOP } from '../soak/load.ts';
import { settle } from '../soak/settle.ts';

const { SOAK_SEED = '1', SOAK_FAULTS = KIND_COUNT } = process.env;
const seed = SOAK_SEED === 'random' ? String(randomInt(1e9)) : SOAK_SEED;
const count = Number(SOAK_FAULTS);

// Past the test runner's console, which would put a heading over each line.
const say = (line) => process.stdout.write(`${new Date().toISOString().slice(11, 19)} ${line}\n`);

test(`the promises hold through ${count} faults, with seed ${seed}`, {
  timeout: 480_000 + count * 16_000,
}, async () => {
  say(`SOAK_SEED=${seed} SOAK_FAULTS=${count}`);
  const installation = new Installation();
  onTestFinished(() => installation.stop());
  await installation.start(SHOP);
  const { project } = installation;

  // Over a long run, faults leave so little time to work that the full load would pile up without end.
  const load = new Load(installation, seed, count > KIND_COUNT ? 2.5 : 1);
  onTestFinished(() => load.stop());
  const mail = new MailFaults(installation, (each) => load.read(each));
  await load.start();
  const faults = await causeFaults(installation, mail, { seed, count, say });
  await load.stop();

  say('Waiting for the work to settle');
  const retried = await settle(project, load);
  for (const { alert, id, error } of retried) say(`Retried check ${id} of ${alert}, since ${error}`);
  const counts = await checkPromises({ installation, project, load, faults, retried });
  const missed = faults.filter((fault) => fault.missed).length;
  const all = Object.entries({ faults: faults.length, 'found nothing to hit': missed, ...counts });
  say(`Checked: ${all.map(([name, number]) => `${number} ${name}`).join(', ')}`);
});
