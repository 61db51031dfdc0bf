import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** Its file is small, so it would start last, and the run would end on it alone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isLongest = ({ moduleId }) => moduleId.endsWith('/faults.test.ts');
    return (await super.sort(files)).toSorted((a, b) => isLongest(b) - isLongest(a));
  }
}

export default defineConfig({
  test: {
    maxWorkers: 4,
    tags: [{ name: 'exhaustive' }],
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          isolate: false,
          testTimeout: 120_000,
          tags: [{ name: 'exhaustive' }],
        },
      },
      {
        test: {
          name: 'virtual',
          include: ['test/virtual/**/*.test.ts'],
          globalSetup: ['test/harness/postgres.ts', 'test/harness/mariadb.ts'],
          isolate: false,
          testTimeout: 120_000,
          hookTimeout: 120_000,
          expect: { poll: { timeout: 30_000, interval: 15 } },
        },
      },
      {
        test: {
          name: 'integration',
          include: ['test/integration/**/*.test.ts'],
          globalSetup: ['test/harness/postgres.ts', 'test/harness/mariadb.ts', 'test/harness/temporal.ts'],
          isolate: false,
          testTimeout: 240_000,
          hookTimeout: 180_000,
          expect: { poll: { timeout: 120_000, interval: 200 } },
        },
      },
    ],
  },
});
