import { cpSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { simpleParser } from 'mailparser';
import pg from 'pg';
import { inject } from 'vitest';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { startTemporal } from '../../src/dev/temporal.ts';
import { connect } from '../../src/operations/connect.ts';
import { Project } from './project.ts';
import { freePort } from './replies.ts';

const RELEASES = join(import.meta.dirname, '../fixtures/releases');

export const FORMATS = readdirSync(RELEASES).filter((name) => /^\d+$/.test(name));

/** The installation that a release left behind, with no `serve` running, and the mail that it had sent. */
export async function restoreRelease(format) {
  const read = (name) => readFileSync(join(RELEASES, format, name));
  const dir = mkdtempSync(join(inject('scratch'), 'release-'));
  writeFileSync(join(dir, 'temporal.db'), gunzipSync(read('temporal.db.gz')));
  const temporal = await startTemporal({ dir });
  const project = await Project.create({ temporalAddress: temporal.address, namespace: 'default' });
  // A dump empties its session's search_path, so it gets a connection of its own.
  for (const [url, dump] of [
    [project.storeUrl, 'store.sql'],
    [project.sourceUrl, 'shop.sql'],
  ]) {
    const client = new pg.Client(url);
    await client.connect();
    await client.query(String(read(dump))).finally(() => client.end());
  }
  const [inboundPort, webPort] = [await freePort(), await freePort()];
  Object.assign(project.env, {
    STORE_URL: project.storeUrl,
    SHOP_URL: project.sourceUrl,
    TEMPORAL_AT: temporal.address,
    MAIL_URL: project.settings.mail.url,
    INBOUND_AT: `127.0.0.1:${inboundPort}`,
    WEB_AT: `127.0.0.1:${webPort}`,
  });
  cpSync(join(RELEASES, format, 'project'), project.dir, { recursive: true });
  await project.context.close();
  project.context = connect(loadConfiguration(project.dir, project.env));
  const mails = await Promise.all(
    readdirSync(join(RELEASES, format, 'mail')).map(async (name) => ({
      ...(await simpleParser(read(`mail/${name}`))),
      recipients: [/-(.+)\.eml$/.exec(name)[1]],
    })),
  );
  return { project, mails, inboundPort, webPort, stop: () => project.close().finally(() => temporal.stop()) };
}
