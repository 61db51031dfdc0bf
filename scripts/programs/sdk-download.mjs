// Downloads the Temporal CLI into the given folder. The SDK does that only on the way to starting a server.
import { TestWorkflowEnvironment } from '@temporalio/testing';

try {
  const environment = await TestWorkflowEnvironment.createLocal({
    server: {
      executable: { type: 'cached-download', downloadDir: process.argv[2] },
      log: { format: 'pretty', level: 'never' },
      startupTimeout: '1 minute',
    },
  });
  await environment.teardown();
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
