// Only reads a query's rows, through pg-cursor.
import pg from 'pg';
import Cursor from 'pg-cursor';

const [database, query] = process.argv.slice(2);
const client = new pg.Client(database);
await client.connect();
const began = performance.now();
const cursor = client.query(new Cursor(query));
while ((await cursor.read(2000)).length > 0);
process.send((performance.now() - began) / 1000, () => process.exit());
