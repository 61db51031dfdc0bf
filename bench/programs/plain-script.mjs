// What a cron script does: a query, then pooled nodemailer, with text and HTML.
import { createTransport } from 'nodemailer';
import pg from 'pg';

const [database, url, query] = process.argv.slice(2);
const began = performance.now();
const client = new pg.Client(database);
await client.connect();
const rows = (await client.query(query)).rows.values();
const transport = createTransport({ url, pool: true, maxConnections: 5, maxMessages: 10_000 });

async function lane() {
  for (const row of rows) {
    const fields = Object.entries(row);
    await transport.sendMail({
      from: 'Alerts <alerts@example.com>',
      to: row.rep,
      subject: `Order ${row.id} is late`,
      text: fields.map(([name, value]) => `${name}: ${value}`).join('\n'),
      html: `<table>${fields.map(([name, value]) => `<tr><td>${name}</td><td>${value}</td></tr>`).join('')}</table>`,
    });
  }
}

await Promise.all(Array.from({ length: 5 }, lane));
process.send((performance.now() - began) / 1000, () => process.exit());
