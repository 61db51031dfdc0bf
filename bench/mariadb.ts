import { provideMariadb } from '../test/harness/mariadb.ts';

// It waits for the disk, as a user's does.
export default ({ provide }) => provideMariadb(provide, { disposable: false });
