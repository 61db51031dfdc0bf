// Vitest only runs the benchmarks, one at a time, so that they can share the tests' servers and projects.
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['bench/*.bench.ts'],
    globalSetup: ['bench/postgres.ts', 'bench/mariadb.ts', 'test/harness/temporal.ts'],
    fileParallelism: false,
    disableConsoleIntercept: true,
    testTimeout: 1_800_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 900_000, interval: 20 } },
  },
});
