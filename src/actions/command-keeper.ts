// Runs one command as the leader of its process group, and kills the group when the worker lets go, dies or freezes.
// Without it, a command would outlive `kill -9` of its worker, and a maintenance window could not vouch for its end.
import { spawn } from 'node:child_process';

const killGroup = (): true => process.kill(-process.pid, 'SIGKILL');
const end = (problem?: string): unknown => process.send?.({ problem }, killGroup);

// Shorter than a lease, so the command is gone before another worker can repeat it.
const silence = setTimeout(killGroup, 12_000);

process.on('disconnect', killGroup);
process.on('message', () => silence.refresh());
process.once(
  'message',
  ({ command: [program, ...args], env }: { command: [string, ...string[]]; env: NodeJS.ProcessEnv }) => {
    const failed = (error: unknown): unknown => end(`could not be started (${(error as NodeJS.ErrnoException).code})`);
    try {
      spawn(program, args, { env, stdio: ['ignore', 'inherit', 'inherit'] })
        .on('error', failed)
        .on('exit', (code, signal) =>
          end(code === 0 ? undefined : signal ? `was killed by ${signal}` : `exited with ${code}`),
        );
    } catch (error) {
      failed(error);
    }
  },
);
