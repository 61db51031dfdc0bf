import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { domainToASCII } from 'node:url';
import type { NodemailerError, SendMailOptions, Transporter } from 'nodemailer';
import PQueue from 'p-queue';
import { type Address, readAddresses } from '../base/addresses.ts';
import { isLoopback } from '../base/loopback.ts';
import { onFirstUse } from '../base/on-first-use.ts';
import type { Channel, Limits, Message, Sent } from '../channels/channel.ts';
import { nothingSent } from '../channels/channel.ts';
import { letterHtml } from '../channels/html.ts';
import { redirected } from '../channels/redirect.ts';
import { letterSubject, letterText } from '../channels/text.ts';
import type { Settings } from '../definitions/project/settings.ts';
import { required } from '../definitions/yaml/environment.ts';
import type { Letter } from '../rules/letter.ts';
import type { AccessTokens } from './oauth.ts';
import { type Composed, inOnePiece, sendAsItIs } from './whole.ts';

const nodemailer = onFirstUse<typeof import('nodemailer')>('nodemailer');

const NEVER_BEGUN = /^E(DNS|AUTH|TLS|OAUTH2)|\b(connect|getaddrinfo) E|Connection timeout|Greeting never received/;

/** A quota, permission to send as this address, or to relay: these come as permanent codes, and pass once someone fixes them. */
const ABOUT_OUR_ACCOUNT =
  /^530|\b5\.(4\.5|1\.[78]|7\.6[04])\b|STOREDRV\.Submission|SendAs|Submission\w*Quota|relay\w* (access |is )?(denied|not (permitted|allowed))|(unable|not permitted) to relay|(send(ing|er)|relay|daily|hourly)( \w+){0,2} (quota|limit|rate)|sender (address )?(is )?(rejected|denied|not allowed)|not owned by|is not verified|authentication (is )?required|not authenticated/i;

const isAboutAccount = ({ response }: NodemailerError): boolean => ABOUT_OUR_ACCOUNT.test(response ?? '');

const withFix = ({ message }: Error): string =>
  /certificate/i.test(message)
    ? `${message}. Start with NODE_EXTRA_CA_CERTS=FILE to trust the server's own authority. With smtp:// and no login, ?ignoreTLS=true in mail.url sends in plain text`
    : message;

/** For good, so another try would fare no better. */
export class MailRefused extends Error {}

export class Mailer implements Channel {
  readonly server = 'the mail server';
  readonly limits: Limits;
  readonly connections: PQueue;
  #transport?: Transporter;
  #from?: Address;

  constructor(
    private readonly settings: Settings['mail'],
    private readonly tokens?: AccessTokens,
  ) {
    const { connections, rate, max_size } = settings;
    this.limits = { connections, rate, max_size };
    this.connections = new PQueue({ concurrency: settings.connections });
  }

  get from(): Address {
    this.#from ??= readAddresses(required(this.settings.from, 'mail.from')).good[0] as Address;
    return this.#from;
  }

  messageId(id: string): string {
    return `<${id}@${this.from.address.split('@')[1]}>`;
  }

  /** The ledger goes on naming those whom it was meant for. */
  async send(mail: Message): Promise<Sent> {
    const { redirect_to } = this.settings;
    if (redirect_to === undefined) return this.#send(mail);
    const sent = await this.#send(redirected(mail, redirect_to));
    if (sent.accepted.length > 0) return { ...nothingSent(), accepted: mail.recipients };
    const forAll = (answers: Record<string, string>): Record<string, string> =>
      Object.fromEntries(
        Object.values(answers).flatMap((answer) => mail.recipients.map((address) => [address, answer])),
      );
    const deferred = forAll(sent.deferred);
    return { ...sent, deferred, refused: Object.keys(deferred).length > 0 ? {} : forAll(sent.refused) };
  }

  senderOf({ from }: Letter): Address {
    return (from && readAddresses(from).good[0]) || this.from;
  }

  /** A signature of another domain passes no DMARC, but still vouches for the sender. */
  #keysFor({ address }: Address): SendMailOptions['dkim'] {
    const all = this.settings.dkim ?? [];
    const own = all.filter(({ domain }) =>
      `.${address.split('@')[1]}`.toLowerCase().endsWith(`.${domain.toLowerCase()}`),
    );
    const keys = (own.length > 0 ? own : all.slice(0, 1)).map(({ domain, selector, private_key }) => ({
      domainName: domain,
      keySelector: selector,
      privateKey: required(private_key, 'mail.dkim'),
    }));
    return keys.length > 0 ? { keys } : undefined;
  }

  async #send(mail: Message): Promise<Sent> {
    const sent = nothingSent();
    const sort = (error: NodemailerError, addresses: string[]): void => {
      const permanent = (error.responseCode ?? 500) >= 500 && !isAboutAccount(error);
      for (const address of addresses)
        (permanent ? sent.refused : sent.deferred)[address] = error.response ?? error.message;
    };
    // Nodemailer reports a domain in punycode, so answers are matched by the part before the @ where they must be.
    const own = (reported = ''): string[] => {
      const exact = mail.recipients.filter((address) => address === reported.toLowerCase());
      return exact.length > 0
        ? exact
        : mail.recipients.filter((address) => address.split('@')[0] === reported.split('@')[0]);
    };
    try {
      const composed = this.#compose(mail);
      const whole = mail.files?.length ? { ...composed, attachments: mail.files } : inOnePiece(composed);
      const info = await this.#open().sendMail({ ...whole, dkim: this.#keysFor(this.senderOf(mail.letter)) });
      for (const error of (info.rejectedErrors ?? []) as NodemailerError[]) sort(error, own(error.recipient));
      sent.accepted = mail.recipients.filter((address) => !(address in sent.refused || address in sent.deferred));
    } catch (thrown) {
      const error = thrown as NodemailerError;
      const aboutMessage =
        error.code === 'EMESSAGE' ||
        (error.code === 'EENVELOPE' && error.command !== 'MAIL FROM') ||
        error.responseCode === 552;
      const account = (error.rejectedErrors?.length ? error.rejectedErrors : [error]).every(isAboutAccount);
      sent.tooLarge =
        !account &&
        error.command !== 'RCPT TO' &&
        (error.responseCode === 552 || /\b5\.3\.4\b|size larger than allowed/.test(error.message));
      // A relay may take some domains and refuse others, whose mail must not hold up the rest.
      if (account && !(error.command === 'RCPT TO' && /relay/i.test(error.message))) sent.outage = error.message;
      else if (error.rejectedErrors?.length) for (const each of error.rejectedErrors) sort(each, own(each.recipient));
      else if (aboutMessage && error.responseCode !== 421) sort(error, mail.recipients);
      else {
        sent.outage = withFix(error);
        sent.doubtful = !error.responseCode && !NEVER_BEGUN.test(`${error.code} ${error.message}`);
      }
    }
    return sent;
  }

  /** For mail that is in no ledger, and so gets one try. It throws unless all have it. */
  async sendOnce(recipients: string[], letter: Letter, route: Partial<Message> = {}): Promise<void> {
    const to = recipients.map((address) => ({ name: '', address }));
    const { outage, refused, deferred } = await this.send({ id: randomUUID(), letter, recipients, to, ...route });
    const problem = outage ?? Object.values({ ...refused, ...deferred })[0];
    if (problem) throw new (Object.keys(refused).length > 0 ? MailRefused : Error)(problem);
  }

  async verify(): Promise<void> {
    await this.#open()
      .verify()
      .catch((error) => {
        throw Object.assign(error, { message: withFix(error) });
      });
  }

  close(): void {
    this.#transport?.close();
  }

  #compose({ id, letter, to, cc, recipients, replyTo, contact, bounceTo, references, inReplyTo }: Message): Composed {
    return {
      from: this.senderOf(letter),
      to,
      cc,
      envelope: { from: bounceTo ?? this.from.address, to: recipients },
      messageId: this.messageId(id),
      replyTo: replyTo ?? contact,
      references,
      inReplyTo,
      subject: letterSubject(letter),
      text: letterText(letter),
      html: letterHtml(letter),
      headers: {
        'Auto-Submitted': inReplyTo ? 'auto-replied' : 'auto-generated',
        'X-Auto-Response-Suppress': 'OOF, AutoReply',
      },
    };
  }

  #open(): Transporter {
    if (this.#transport) return this.#transport;
    const url = new URL(required(this.settings.url, 'mail.url'));
    const { tokens } = this;
    const user = decodeURIComponent(url.username);
    if (tokens) url.username = '';
    const isLocal = isLoopback(url.hostname);
    this.#transport = nodemailer().createTransport({
      url: url.href,
      // Left to itself, Nodemailer says [127.0.0.1] on a machine with a short name, and relays refuse that.
      name:
        this.settings.name ??
        domainToASCII(
          /^[^.]+\.(?!local(domain)?$)./.test(hostname()) ? hostname() : (this.from.address.split('@')[1] as string),
        ),
      pool: true,
      maxConnections: this.settings.connections,
      maxMessages: 10_000,
      connectionTimeout: 15_000,
      greetingTimeout: 15_000,
      socketTimeout: 60_000,
      // A password never crosses a network in the clear.
      requireTLS: user !== '' && !isLocal,
      // A local relay offers TLS with a certificate of its own making, where plain text would do. An option may ask for more.
      ...(isLocal && url.protocol === 'smtp:' && !url.search && { tls: { rejectUnauthorized: false } }),
      disableFileAccess: true,
      disableUrlAccess: true,
      auth: tokens && {
        type: 'OAuth2',
        user,
        provisionCallback: (_user, renew, done) =>
          void tokens.get(renew).then(({ token, expires }) => done(null, token, expires), done),
      },
    }) as Transporter;
    this.#transport.use('stream', sendAsItIs);
    return this.#transport;
  }
}
