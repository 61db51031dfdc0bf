import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

const ANY_PORT = 0;

/** Exactly `wanted` when it is given; else the port remembered in `file` where that is free; else any free port. */
export async function choosePort(file: string, wanted?: number): Promise<number> {
  const last = existsSync(file) ? Number(await readFile(file, 'utf8')) : ANY_PORT;
  const port = wanted === undefined ? await probe(last).catch(() => probe(ANY_PORT)) : await probe(wanted);
  await writeFile(file, String(port));
  return port;
}

async function probe(port: number): Promise<number> {
  const server = createServer((socket) => socket.destroy()).listen(port, LOOPBACK);
  await once(server, 'listening');
  const address = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return address.port;
}
