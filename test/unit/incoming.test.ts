import { describe, expect, test } from 'vitest';
import { parseIncoming } from '../../src/mail/incoming.ts';
import { parse, TOKEN } from '../harness/reading.ts';

describe('the sender of a mail', () => {
  test.each([
    ['person', { Subject: 'Re: Fwd: Order' }],
    ['person', { Subject: 'AW: Out of office: 3 days for Raj' }],
    ['person', { Subject: '[EXTERNAL] Re: Undeliverable: parcel 7' }],
    ['person', { 'Auto-Submitted': 'no' }],
    ['person', { 'Authentication-Results': 'mx; dmarc=pass (was dmarc=fail)' }],
    ['forged', { 'Authentication-Results': ['mx; dkim=pass', 'mx; spf=pass', 'dmarc.mx; dmarc=fail'] }],
    ['forged', { 'Authentication-Results': ['mx; spf=pass;\r\n dmarc=FAIL (p=none)', 'other; dmarc=pass'] }],
    ['forward', { Subject: '[EXT] WG: Re: Order' }],
    ['forward', { Subject: 'EXTERNAL: Fw: Order' }],
    ['forward', { Subject: 'TR : Order' }],
    ['robot', { Subject: 'Out of Office Re: Order' }],
    ['robot', { Subject: 'Réponse automatique : Order' }],
    ['robot', { Subject: 'Gelesen: Order' }],
    ['robot', { 'List-Id': '<buyers.example.com>' }],
    ['robot', { Precedence: 'bulk' }],
    ['robot', { 'Return-Path': '<>' }],
    ['robot', { 'Message-ID': `<12-${TOKEN}.r1@example.com>` }],
    ['robot', { 'Auto-Submitted': 'auto-replied', Subject: 'Automatic reply: Undeliverable parcels' }],
    ['robot', { From: 'mailer-daemon@example.com', Subject: 'Delivery Status Notification (Delay)' }],
    ['bounce', { From: 'postmaster@example.com', Subject: 'Undeliverable: Delayed orders' }],
  ])('is %s with %j', async (kind, headers) => expect((await parse(headers)).kind).toBe(kind));

  test('is a robot if the envelope has the null sender', async () => {
    expect((await parse({}, 'APPROVE', { from: '' })).kind).toBe('robot');
  });

  test('is vouched for by the servers that passed its own domain', async () => {
    const results = [
      'MX.example.com 1; spf=pass; dmarc=pass header.from=example.com',
      'a; dmarc=pass header.from=example.org',
      'b; dmarc=none',
    ];
    expect((await parse({ 'Authentication-Results': results })).vouchedBy).toEqual(['mx.example.com']);
  });

  test('is known only if there is exactly one', async () => {
    expect((await parse({})).sender.address).toBe('ann@example.com');
    for (const From of ['a@example.com, b@example.com', ['a@example.com', 'b@example.com'], 'Ann', []])
      expect((await parse({ From })).sender.address).toBe('');
  });
});

describe('references', () => {
  const id = (request) => `<${request}-${TOKEN}@example.com>`;

  test("come most trustworthy first, and never from a person's text", async () => {
    const headers = {
      References: `${id(6)} ${id(5)}`,
      'In-Reply-To': id(4),
      Subject: `Re: Order [3-${TOKEN}]`,
      To: `replies+2-${TOKEN.toUpperCase()}@example.com`,
    };
    const { references } = await parse(headers, id(7), { to: [`replies+1-${TOKEN}@example.com`] });
    expect(references).toEqual([...'123456'].map((request) => ({ request, token: TOKEN })));
  });

  test("come from the returned mail of a bounce, with the server's words", async () => {
    const body = `<Raj@example.com>:\n550 No such user\n\nFrom: alerts@example.com\nMessage-ID: ${id(9)}`;
    expect(await parse({ From: 'MAILER-DAEMON@example.com', Subject: 'failure notice' }, body)).toMatchObject({
      kind: 'bounce',
      detail: '<Raj@example.com>: 550 No such user',
      references: [{ request: '9' }],
    });
  });
});

test("mail of deeply nested parts is no person's", async () => {
  const levels = Array.from(
    { length: 5000 },
    (_, n) => `Content-Type: multipart/mixed; boundary=b${n}\r\n\r\n--b${n}\r\n`,
  );
  expect((await parseIncoming(Buffer.from(`${levels.join('')}\r\nAPPROVE`), {})).kind).toBe('robot');
});
