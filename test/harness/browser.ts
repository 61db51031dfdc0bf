import { chromium } from 'playwright-core';
import { chromiumPath } from '../../scripts/programs.mjs';

export function launchBrowser() {
  const quiet = [
    '--disable-gpu',
    '--disable-quic',
    '--no-first-run',
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
  ];
  return chromium.launch({ executablePath: chromiumPath(), args: quiet });
}
