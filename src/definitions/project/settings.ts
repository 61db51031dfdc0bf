import { createPrivateKey } from 'node:crypto';
import { z } from 'zod';
import { address } from '../../base/addresses.ts';
import { flag, list, parsed, text, whole, word } from '../../base/fields.ts';
import { elapsed, parseElapsed } from '../../base/time.ts';
import { ALERT_NAME, notifySchema } from '../alert/alert-schema.ts';
import { sharedSchema } from '../alert/shared.ts';
import type { Dialect } from '../alert/statement.ts';
import { scheduleSchema } from '../schedule/schedule.ts';
import { watchSchema } from './watch.ts';

/** The message never repeats the value, which may hold a password. */
function url(...schemes: string[]) {
  return parsed((value) => {
    const scheme = /^(\w+):\/\//.exec(value)?.[1]?.toLowerCase() ?? '';
    if (value.includes('${') || schemes.includes(scheme)) return value;
    throw new Error(`this is not a URL that begins with ${schemes.map((each) => `${each}://`).join(' or ')}.`);
  });
}

export function parseHostPort(value: string): { host: string; port: number } {
  const [, host, port] = /^(?:\[?([\w.:-]*?)\]?:)?(\d{1,5})$/.exec(value) ?? [];
  if (!port || Number(port) > 65535) throw new Error(`"${value}" is not a host and port such as 127.0.0.1:8080.`);
  return { host: host || '127.0.0.1', port: Number(port) };
}

const hostPort = parsed((value) => {
  if (!value.includes('${')) parseHostPort(value);
  return value;
});

const network = z.union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);

const postgres = url('postgres', 'postgresql');
const database = url('postgres', 'postgresql', 'mysql', 'mariadb');

/** Nothing, where its variable is not set. */
export function dialectOfUrl(written = ''): Dialect | undefined {
  if (/^(mysql|mariadb):/i.test(written)) return 'mysql';
  return /^postgres(ql)?:/i.test(written) ? 'postgres' : undefined;
}

const source = z
  .strictObject({
    url: database.optional(),
    type: word('postgres', 'postgresql', 'mysql', 'mariadb')
      .optional()
      .describe("Default: the URL's. Needed where that may not be set, as under dev and test."),
    write_url: database.optional().describe('For SQL actions and triggers. Default: url.'),
    dev_seed: text.optional().describe('`rowbell dev` makes a local database from this SQL file instead.'),
    row_security: flag.default(false).describe('The reader is meant to see only what policies let it.'),
    connections: whole(2, 1000).default(10).describe('The most queries at once, per process.'),
  })
  .transform(({ type, ...rest }, context) => {
    const [dialect = 'postgres', other] = new Set(
      [`${type}:`, rest.url, rest.write_url].flatMap((each) => dialectOfUrl(each) ?? []),
    );
    if (other)
      context.addIssue({ code: 'custom', message: '"type", "url" and "write_url" must be of one kind of database.' });
    if (dialect === 'mysql' && rest.row_security)
      context.addIssue({ code: 'custom', path: ['row_security'], message: 'MySQL has no row-level security.' });
    return { ...rest, dialect };
  });

/** As milliseconds between two mails. */
const rate = parsed((value) => {
  const [, count, per] = /^([1-9]\d*)\s*(?:\/|per)\s*(.+)$/i.exec(value) ?? [];
  if (!per) throw new Error(`"${value}" is not a rate such as 30/m.`);
  return parseElapsed(/^\d/.test(per) ? per : `1 ${per}`) / Number(count);
});

/** In bytes. */
const size = parsed((value) => {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)\s*([km])?i?b?$/i.exec(value) ?? [];
  const bytes = Number(amount) * ({ k: 1e3, m: 1e6 }[unit.toLowerCase()] ?? 1);
  if (bytes >= 10_000 && bytes <= 150e6) return bytes;
  throw new Error(`"${value}" is not a size from 10 KB to 150 MB, such as 20 MB.`);
});

const oauth2 = z.strictObject({
  token_url: url('https', 'http'),
  client_id: text,
  client_secret: text.optional(),
  refresh_token: text.optional().describe('Without it, the client-credentials grant is used.'),
  scope: text.optional(),
});

/** Nodemailer would send the mail unsigned. The message never repeats the value. */
const privateKey = parsed((pem) => {
  try {
    if (pem.includes('${') || createPrivateKey(pem).asymmetricKeyType === 'rsa') return pem;
  } catch {}
  throw new Error(
    'this is not an RSA private key in PEM with no passphrase. To read one from a file, write ${file:PATH}.',
  );
});

const dkim = z.strictObject({ domain: text, selector: text, private_key: privateKey });

/** The one provider whose limits by the minute are the same for every account. */
const MICROSOFT = /[/@](smtp(-legacy)?\.office365\.(com|us)|smtp-mail\.outlook\.com)([:/?][^@]*)?$/i;

export const DEFAULT_GRACE = 900_000;

export const settingsSchema = z.strictObject({
  ...sharedSchema.shape,
  admin: list(text).default([]).describe('Hears of every failure.'),
  environments: z
    .record(z.string(), z.looseObject({}).nullable())
    .optional()
    .describe('By name, settings that --env or ROWBELL_ENV lays over the rest.'),
  keep_requests: elapsed.optional().describe('How long ended requests stay. Default: for ever.'),
  store: postgres.optional().describe("The PostgreSQL database for Rowbell's own tables."),
  temporal: z
    .strictObject({
      address: text.optional(),
      namespace: text.optional(),
      ui: url('https', 'http').optional().describe("Temporal's web UI, for links."),
    })
    .default({}),
  sources: z.record(z.string(), source).default({}),
  mail: z
    .strictObject({
      url: url('smtp', 'smtps').optional(),
      from: address.optional(),
      connections: whole(1, 100).optional().describe('Per process. Default: 5, or 3 for Microsoft 365.'),
      rate: rate
        .optional()
        .describe('For all processes together, such as 30/m, which is the default for Microsoft 365.'),
      oauth2: oauth2.optional(),
      name: text.optional().describe("For EHLO. Default: this machine's full name, or else the domain of from."),
      redirect_to: address
        .optional()
        .describe('Every mail and Slack message goes to these addresses, and to nobody else.'),
      dkim: list(dkim).optional().describe('Signs each mail with the keys for the domain of its From.'),
      max_size: size.default(20_000_000).describe('Of one mail as it is sent, such as 20 MB.'),
    })
    .transform(({ connections, rate: spacing, ...rest }) => {
      const usual = MICROSOFT.test(rest.url ?? '') ? { connections: 3, rate: 2000 } : { connections: 5 };
      return { ...rest, connections: connections ?? usual.connections, rate: spacing ?? usual.rate };
    })
    .prefault({}),
  inbound: z
    .strictObject({
      address: address.describe('Where replies go.'),
      smtp: hostPort.optional(),
      tls: z.strictObject({ key: text, cert: text }).optional().describe('PEM files for STARTTLS.'),
      imap: url('imaps', 'imap').optional(),
      oauth2: oauth2.optional(),
      grace: elapsed.default(DEFAULT_GRACE),
      plus_addressing: flag.default(true),
      bounces: flag
        .optional()
        .describe('Whether bounces of requests come here. Default: yes, unless mail.url has a login.'),
      banners: list(text).default([]).describe('Text that your mail system adds to mail.'),
      trusted_server: text.optional().describe("A reply without this server's dmarc=pass needs a confirmation."),
    })
    .optional(),
  slack: z
    .strictObject({
      bot_token: text.describe("The app's bot token, which begins with xoxb-."),
      app_token: text
        .optional()
        .describe('For requests: an app-level token with connections:write, which begins with xapp-.'),
      api_url: url('https', 'http').optional().describe('Default: https://slack.com/api/.'),
    })
    .optional(),
  web: z
    .strictObject({
      listen: hostPort,
      url: url('https', 'http').optional().describe('Where people reach the console. Default: from listen.'),
      operators: list(text).optional().describe('Who sees and may do everything. Default: admin.'),
      auditors: list(text).default([]).describe('Who sees everything, and changes nothing.'),
      oidc: z
        .strictObject({
          issuer: url('https', 'http').describe('The address under which /.well-known/openid-configuration is.'),
          client_id: text,
          client_secret: text,
          operator_group: text.optional().describe('Whoever has this in their "groups" claim is an operator.'),
        })
        .optional()
        .describe('Single sign-on, in place of links by mail.'),
      proxy: z
        .strictObject({
          header: z
            .string()
            .regex(/^[\w-]+$/, 'this is not a header name.')
            .describe('The header in which a proxy names the signed-in address.'),
          addresses: list(network)
            .default(['127.0.0.1', '::1'])
            .describe('The addresses or networks that this proxy connects from.'),
        })
        .optional(),
    })
    .optional(),
  watches: z
    .record(z.string().regex(ALERT_NAME, 'a name has only letters, digits, ".", "_" and "-".'), watchSchema)
    .default({}),
  heartbeat_url: url('https', 'http').optional(),
  suites: z
    .record(
      z.string().regex(ALERT_NAME, 'a name has only letters, digits, ".", "_" and "-".'),
      z.strictObject({
        alerts: list(text),
        description: text.optional(),
        owner: list(text).default([]),
        schedule: scheduleSchema.optional(),
        notify: notifySchema,
      }),
    )
    .default({}),
});

export type Settings = z.output<typeof settingsSchema>;
export type OAuth2 = z.output<typeof oauth2>;

/** The console's address, with no slash at its end. */
export function consoleUrl({ web }: Settings): string | undefined {
  if (!web || (web.url ?? web.listen).includes('${')) return undefined;
  if (web.url) return web.url.replace(/\/+$/, '');
  const { host, port } = parseHostPort(web.listen);
  return `http://${host.includes(':') ? `[${host}]` : host}:${port}`;
}
