// What a cron script does for each row of a query: one statement that commits, or one call.
import pg from 'pg';

const [database, query, target] = process.argv.slice(2);
const began = performance.now();
const client = new pg.Client(database);
await client.connect();
for (const row of (await client.query(query)).rows) {
  if (!target.startsWith('http')) await client.query(target, [row.id]);
  else
    await (
      await fetch(target, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ row }),
      })
    ).text();
}
process.send((performance.now() - began) / 1000, () => process.exit());
