// The ways to get Temporal where conda-forge has no build for this machine, or there is no micromamba.
import { existsSync, mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { aptInstall } from './apt.mjs';
import { addToCache, cached } from './cache.mjs';
import { condaCreate } from './conda.mjs';
import { run, which } from './shell.mjs';

const EMULATOR = 'qemu-x86_64-static';
const X86_LIBRARIES = '/usr/x86_64-linux-gnu';

/** Runs the x86-64 build under QEMU, for Arm machines that are offered no other. */
export function emulateTemporal() {
  if (process.platform !== 'linux' || process.arch !== 'arm64' || !which('micromamba')) return;
  console.error('Found no Arm build of Temporal. Getting the x86-64 one, to run under QEMU.');
  const canEmulate = which(EMULATOR) && existsSync(join(X86_LIBRARIES, 'lib/libc.so.6'));
  if (!canEmulate && !aptInstall('qemu-user-static', 'libc6-amd64-cross')) return;

  addToCache('temporal', (folder) => {
    // micromamba cannot see the emulated C library, so it is told the version.
    if (!condaCreate(folder, ['--platform', 'linux-64', 'temporalio-cli'], { CONDA_OVERRIDE_GLIBC: '2.36' })) {
      return false;
    }
    const temporal = join(folder, 'bin/temporal');
    renameSync(temporal, `${temporal}-x86_64`);
    writeFileSync(temporal, `#!/bin/sh\nGOGC=400 exec ${EMULATOR} -L ${X86_LIBRARIES} "$0-x86_64" "$@"\n`, {
      mode: 0o755,
    });
    return true;
  });
}

export function downloadTemporal() {
  console.error(`Downloading the Temporal CLI through Temporal's SDK, to keep in ${cached()}`);
  addToCache('temporal', (folder) => {
    const bin = join(folder, 'bin');
    mkdirSync(bin, { recursive: true });
    // In a process of its own, since the SDK's runtime can be set up only once in each.
    run(process.execPath, [fileURLToPath(new URL('sdk-download.mjs', import.meta.url)), bin]);
    const download = readdirSync(bin).find((name) => !name.endsWith('.downloading'));
    if (download) renameSync(join(bin, download), join(bin, 'temporal'));
    return download !== undefined;
  });
}
