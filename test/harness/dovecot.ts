import { execFileSync } from 'node:child_process';
import { chmod, chown, mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ImapFlow } from 'imapflow';
import { generate } from 'selfsigned';
import { dovecotPath } from '../../scripts/programs.mjs';
import { LOOPBACK } from '../../src/dev/ports.ts';
import { startServer } from '../../src/dev/server-process.ts';
import { freePort } from './replies.ts';

const USER = 'replies@example.com';
const PASSWORD = 'p@ss/word';

/** Dovecot serves no mail as root, so root lends it the account `nobody`. */
function account() {
  const who = process.getuid() === 0 ? ['nobody'] : [];
  const id = (flag) => execFileSync('id', [flag, ...who], { encoding: 'utf8' }).trim();
  return { user: id('-un'), group: id('-gn'), uid: Number(id('-u')), gid: Number(id('-g')) };
}

function configuration({ dir, port, owner, version, introspectionUrl, tlsPort }) {
  const isOld = /^2\.[0-3]\./.test(version);
  const keys = isOld
    ? `ssl_cert = <${dir}/cert.pem\nssl_key = <${dir}/key.pem`
    : `ssl_server_cert_file = ${dir}/cert.pem\nssl_server_key_file = ${dir}/key.pem`;
  const common = `
base_dir = ${dir}/run
state_dir = ${dir}/state
log_path = ${dir}/dovecot.log
protocols = imap
listen = ${LOOPBACK}
${tlsPort ? `ssl = yes\n${keys}` : 'ssl = no'}
auth_mechanisms = plain ${introspectionUrl ? 'xoauth2 oauthbearer' : ''}
auth_failure_delay = 0
default_internal_user = ${owner.user}
default_internal_group = ${owner.group}
default_login_user = ${owner.user}
first_valid_uid = 1
first_valid_gid = 1
mail_uid = ${owner.uid}
mail_gid = ${owner.gid}
service anvil {
  chroot =
  unix_listener anvil-auth-penalty {
    mode = 0
  }
}
service imap-login {
  chroot =
  inet_listener imap {
    port = ${port}
  }
  inet_listener imaps {
    port = ${tlsPort ?? 0}
  }
}`;
  if (isOld) {
    const oauth2 = `passdb {\n driver = oauth2\n mechanisms = xoauth2 oauthbearer\n args = ${dir}/oauth2.conf\n}`;
    return `${common}
mail_location = maildir:${dir}/mail
${introspectionUrl ? oauth2 : ''}
passdb {\n driver = passwd-file\n mechanisms = plain\n args = ${dir}/users\n}
userdb {\n driver = static\n args = home=${dir}/mail\n}
`;
  }
  const oauth2 = `oauth2 {\n introspection_mode = post\n introspection_url = ${introspectionUrl}\n}`;
  return `dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0${common}
mail_driver = maildir
mail_path = ${dir}/mail
mail_home = ${dir}/mail
${introspectionUrl ? oauth2 : ''}
passdb passwd-file {\n passwd_file_path = ${dir}/users\n}
userdb static {\n}
`;
}

/** A real IMAP server with one mailbox. With `introspectionUrl`, it also takes the tokens that URL vouches for. */
export async function startDovecot({ introspectionUrl = '', tls = false } = {}) {
  const command = dovecotPath();
  const version = execFileSync(command, ['--version'], { encoding: 'utf8' });
  const owner = account();
  const port = await freePort();
  const dir = await mkdtemp(join(tmpdir(), 'rowbell-imap-'));
  await chmod(dir, 0o755);
  await mkdir(join(dir, 'mail'));
  await chown(join(dir, 'mail'), owner.uid, owner.gid);
  const tlsPort = tls ? await freePort() : undefined;
  const extensions = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: LOOPBACK }] }];
  const made = tls && (await generate([{ name: 'commonName', value: 'imap' }], { algorithm: 'sha256', extensions }));
  const files = {
    ...(made && { 'cert.pem': made.cert, 'key.pem': made.private }),
    users: `${USER}:{PLAIN}${PASSWORD}\n`,
    'oauth2.conf': `introspection_mode = post\nintrospection_url = ${introspectionUrl}\n`,
    'dovecot.conf': configuration({ dir, port, owner, version, introspectionUrl, tlsPort }),
  };
  for (const [name, text] of Object.entries(files)) {
    await writeFile(join(dir, name), text);
    await chmod(join(dir, name), 0o644);
  }

  /** Does something in the mailbox, as a person's mail program would. */
  async function visit(work) {
    const client = new ImapFlow({
      host: LOOPBACK,
      port,
      secure: false,
      doSTARTTLS: false,
      auth: { user: USER, pass: PASSWORD },
      logger: false,
    });
    client.on('error', () => {});
    try {
      await client.connect();
      await client.mailboxOpen('INBOX');
      return await work(client);
    } finally {
      client.close();
    }
  }

  const args = ['-F', '-c', join(dir, 'dovecot.conf')];
  const start = () =>
    startServer({ name: 'Dovecot', command, args, dir, graceMs: 10_000, ping: () => visit(() => {}) });
  let server = await start();
  return {
    url: `imap://${encodeURIComponent(USER)}:${encodeURIComponent(PASSWORD)}@${LOOPBACK}:${port}`,
    tlsPort,
    certificate: join(dir, 'cert.pem'),
    visit,
    async deliver(raw, { mailbox = 'INBOX', flags = [], at = undefined } = {}) {
      await visit((client) => client.append(mailbox, raw, flags, at));
    },
    unread: () => visit(async (client) => (await client.search({ seen: false })).length),
    async restart() {
      await server.stop();
      server = await start();
    },
    async stop() {
      await server.stop();
      await rm(dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
