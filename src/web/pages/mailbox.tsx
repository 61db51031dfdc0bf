import { NotFound } from '../../base/problem.ts';
import { personNamed } from '../../operations/find.ts';
import { ago } from '../columns.tsx';
import { Field, Form, Submit } from '../forms.tsx';
import { page } from '../layout.tsx';
import { listOf } from '../list.tsx';
import type { LocalMail, LocalMailbox } from '../local-mailbox.ts';
import { Card, Facts, Heading, Time } from '../parts.tsx';
import { download, sandboxed } from '../security.ts';
import { formOf, routes, type Visit } from '../visit.ts';

function mailboxOf(c: Visit): LocalMailbox {
  if (!c.var.dev?.mailbox) throw new NotFound('The local mailbox is there only under `rowbell dev`.');
  return c.var.dev.mailbox;
}

const MOST_MAILS = 200;

/** There is no mail client to open, so a button of the mail fills in the reply above it. */
const withLocalButtons = (html: string, path: string): string =>
  html.replace(/href="mailto:[^"]*?(?:body=([^"&]*))?"/g, (_, words = '') => `href="${path}?words=${words}"`);

export const mailboxPages = routes()
  .get('/mailbox', async (c) => {
    const mails = await mailboxOf(c).list(MOST_MAILS);
    if (mails.length === 0) c.header('Refresh', '2');
    const { view } = await listOf<LocalMail>(c, {
      id: 'mails',
      items: mails,
      empty: 'The first mail is on its way.',
      columns: [
        {
          name: 'Subject',
          value: ({ subject }) => subject,
          cell: ({ id, subject, replyTo }) => (
            <>
              <a href={`/mailbox/${id}`}>{subject}</a> {replyTo && <span class="status busy">takes an answer</span>}
            </>
          ),
        },
        { name: 'To', value: ({ recipients }) => recipients.join(', ') },
        ago('Sent', ({ at }) => at),
      ],
    });
    return page(
      c,
      'Mailbox',
      <>
        <Heading title="Mailbox" lead="Everyone's mail lands here, and none leaves this machine." />
        <Card>
          {mails.length === MOST_MAILS && <p class="muted">These are the latest {MOST_MAILS}.</p>}
          {view}
        </Card>
      </>,
    );
  })
  .get('/mailbox/:id', async (c) => {
    const { id, subject, from, to, cc, at, text, replyTo, attachments } = await mailboxOf(c).read(c.req.param('id'));
    const files = attachments.map(({ filename }, index) => (
      <a href={`/mailbox/${id}/attachments/${index}`}>{filename} </a>
    ));
    return page(
      c,
      subject,
      <>
        <Heading title={subject} above={['/mailbox', 'Mailbox']} />
        {replyTo && (
          <Card title="Reply">
            <Form to={`/mailbox/${id}`}>
              <Field
                label="Your words"
                name="words"
                type="textarea"
                required
                value={c.req.query('words')}
                hint={`Type ${/^ +• (\S+)/m.exec(text)?.[1] ?? 'your answer'}, or anything that a person might`}
              />
              <Field label="From" name="from" type="email" value={to[0]} required />
              <Submit kind="primary">Send</Submit>
            </Form>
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
            ]}
          />
          <iframe title="The message" sandbox="allow-top-navigation-by-user-activation" src={`/mailbox/${id}/html`} />
          <details>
            <summary>As text</summary>
            <pre>{text}</pre>
          </details>
        </Card>
      </>,
    );
  })
  .get('/mailbox/:id/html', async (c) => {
    const { id, html } = await mailboxOf(c).read(c.req.param('id'));
    return sandboxed(c, withLocalButtons(html, `/mailbox/${id}`), true);
  })
  .get('/mailbox/:id/attachments/:index', async (c) => {
    const file = (await mailboxOf(c).read(c.req.param('id'))).attachments[Number(c.req.param('index'))];
    if (!file) throw new NotFound('The mail has no such attachment.');
    return download(c, file.filename, [file.content]);
  })
  .post('/mailbox/:id', async (c) => {
    const form = await formOf(c);
    const { messageId } = await mailboxOf(c).read(c.req.param('id'));
    await mailboxOf(c).reply(
      c.req.param('id'),
      form.get('words') ?? '',
      form.get('from') && personNamed(form.get('from') ?? '', 'from'),
    );
    return c.redirect(`/requests/${/^<(\d+)-/.exec(messageId ?? '')?.[1]}`, 303);
  });
