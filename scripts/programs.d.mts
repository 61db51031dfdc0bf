// Each returns what is installed, else gets it (saying so on stderr), else throws an error that says what to install.

/** The `temporal` executable. */
export function temporalPath(): string;

/** The folder that holds `initdb`, `postgres`, `psql` and `pgbench`. */
export function postgresBin(): string;

/** The `dovecot` executable, for tests only. */
export function dovecotPath(): string;

/** A Chromium or Chrome executable, for tests only. */
export function chromiumPath(): string;

/** The `pgbouncer` executable, for tests only. */
export function pgbouncerPath(): string;
export function mariadbPath(name: 'mariadbd' | 'mariadb' | 'mariadb-install-db'): string;
