// Installs what a fresh clone lacks. With --tests, also what only the tests need.
import { existsSync, readFileSync } from 'node:fs';
import { run } from './programs/shell.mjs';
import { chromiumPath, dovecotPath, mariadbPath, pgbouncerPath, postgresBin, temporalPath } from './programs.mjs';

/** @param {string} path */
function readJson(path) {
  return JSON.parse(readFileSync(path, 'utf8'));
}

function hasLockedPackages() {
  /** @type {Record<string, { version: string, optional?: boolean }>} */
  const locked = readJson('package-lock.json').packages;
  return Object.entries(locked).every(([folder, { version, optional }]) => {
    const manifest = `${folder}/package.json`;
    return !folder || optional || (existsSync(manifest) && readJson(manifest).version === version);
  });
}

function installPackages() {
  console.error('Installing npm packages');
  // Not `npm ci`, which would take node_modules away from whatever is running. No scripts: the build comes next.
  if (!run('npm', ['install', '--include=dev', '--no-save', '--ignore-scripts', '--no-audit', '--no-fund'])) {
    throw new Error('`npm install` failed: see above.');
  }
}

try {
  if (!hasLockedPackages()) installPackages();
  postgresBin();
  temporalPath();
  if (process.argv.includes('--tests')) {
    mariadbPath('mariadbd');
    dovecotPath();
    pgbouncerPath();
    chromiumPath();
  }
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
