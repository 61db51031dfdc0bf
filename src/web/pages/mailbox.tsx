import { NotFound } from '../../base/problem.ts';
import { personNamed } from '../../operations/find.ts';
import { page } from '../layout.tsx';
import type { LocalMailbox } from '../local-mailbox.ts';
import { Card, Facts, Field, Heading, Table, Time } from '../parts.tsx';
import { download, sandboxed } from '../security.ts';
import { formOf, routes, type Visit } from '../visit.ts';

function mailboxOf(c: Visit): LocalMailbox {
  if (!c.var.dev?.mailbox) throw new NotFound('The local mailbox is there only under `rowbell dev`.');
  return c.var.dev.mailbox;
}

export const mailboxPages = routes()
  .get('/mailbox', async (c) => {
    const mails = await mailboxOf(c).list(100);
    if (mails.length === 0) c.header('Refresh', '2');
    const rows = mails.map(({ id, subject, recipients: to, at, replyTo }) => [
      <>
        <a href={`/mailbox/${id}`}>{subject}</a> {replyTo && <span class="status busy">takes an answer</span>}
      </>,
      to.join(', '),
      <Time at={at} relative />,
    ]);
    return page(
      c,
      'Mailbox',
      <>
        <Heading title="Mailbox" lead="Everyone's mail lands here, and none leaves this machine." />
        <Card>
          <Table head={['Subject', 'To', 'Sent']} rows={rows} empty="The first mail is on its way." />
        </Card>
      </>,
    );
  })
  .get('/mailbox/:id', async (c) => {
    const { id, subject, from, to, cc, at, text, replyTo, attachments } = await mailboxOf(c).read(c.req.param('id'));
    const files = attachments.map(({ filename }, index) => (
      <a href={`/mailbox/${id}/attachments/${index}`}>{filename} </a>
    ));
    const links = [...text.matchAll(/^(.+): (https?:\/\/\S+)$/gm)].map(([, label, href]) => (
      <div>
        <a href={href} rel="noreferrer">
          {label}
        </a>
      </div>
    ));
    return page(
      c,
      subject,
      <>
        <Heading title={subject} above={['/mailbox', 'Mailbox']} />
        {replyTo && (
          <Card title="Reply">
            <form method="post" action={`/mailbox/${id}`} class="inline">
              <label class="field wide">
                <span>Your words</span>
                <textarea
                  name="words"
                  rows={2}
                  required
                  placeholder={`Type ${/^ +• (\S+)/m.exec(text)?.[1] ?? 'your answer'}, or anything that a person might`}
                />
              </label>
              <Field label="From" name="from" type="email" value={to[0]} required />
              <button type="submit" class="primary">
                Send
              </button>
            </form>
            <p class="muted">It goes by SMTP through the real gateway, with the mail quoted below it.</p>
          </Card>
        )}
        <Card>
          <Facts
            of={[
              ['From', from],
              ['To', to.join(', ')],
              ['Cc', cc.join(', ')],
              ['Sent', <Time at={at} />],
              ['Attached', files.length > 0 && files],
              ['Links', links.length > 0 && links],
            ]}
          />
          <iframe title="The message" sandbox="" src={`/mailbox/${id}/html`} />
          <details>
            <summary>As text</summary>
            <pre>{text}</pre>
          </details>
        </Card>
      </>,
    );
  })
  .get('/mailbox/:id/html', async (c) => sandboxed(c, (await mailboxOf(c).read(c.req.param('id'))).html))
  .get('/mailbox/:id/attachments/:index', async (c) => {
    const file = (await mailboxOf(c).read(c.req.param('id'))).attachments[Number(c.req.param('index'))];
    if (!file) throw new NotFound('The mail has no such attachment.');
    return download(c, file.filename, new Uint8Array(file.content));
  })
  .post('/mailbox/:id', async (c) => {
    const form = await formOf(c);
    const { messageId } = await mailboxOf(c).read(c.req.param('id'));
    await mailboxOf(c).reply(
      c.req.param('id'),
      form.get('words') ?? '',
      form.get('from') && personNamed(form.get('from') ?? ''),
    );
    return c.redirect(`/requests/${/^<(\d+)-/.exec(messageId ?? '')?.[1]}`, 303);
  });
