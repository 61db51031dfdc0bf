import { providePostgres } from '../test/harness/postgres.ts';

// It waits for the disk, as a user's does.
export default ({ provide }) => providePostgres(provide, { disposable: false });
