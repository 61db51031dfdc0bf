// What the pages of checks, requests and dry runs show of the work behind them.
import type { Child, FC } from 'hono/jsx';
import type { Preview } from '../actions/preview.ts';
import { Facts } from './parts.tsx';
import type { Visit } from './visit.ts';

/** With `frame`, its HTML is shown from that address, in a sandbox. */
export const MessageView: FC<{ of: Preview & { if?: string }; frame?: string }> = ({ of, frame }) => (
  <>
    <Facts
      of={[
        ['If', of.if],
        ['To', of.to?.join(', ')],
        ['Cc', of.cc?.join(', ')],
        ['Bcc', of.bcc?.join(', ')],
        ['Subject', of.subject],
        ['Attached', of.attachment],
        ['Problem', of.problem],
      ]}
    />
    {frame && of.html ? (
      <>
        <iframe title={`The message: ${of.subject}`} sandbox="" loading="lazy" src={frame} />
        <details>
          <summary>As text</summary>
          <pre>{of.text}</pre>
        </details>
      </>
    ) : (
      <pre>{of.text}</pre>
    )}
    {of.endings?.map(({ when, actions }) => (
      <details>
        <summary>
          {when}: {actions.map(({ name }) => name).join(', ') || 'nothing'}
        </summary>
        {actions.map((action) => (
          <MessageView of={action} />
        ))}
      </details>
    ))}
  </>
);

export function workflowLink({ var: { context } }: Visit, id: string | null): Child {
  const { ui } = context.settings.temporal;
  if (!id || !ui) return id;
  return (
    <a
      href={`${ui.replace(/\/$/, '')}/namespaces/${encodeURIComponent(context.workflows.namespace)}/workflows/${encodeURIComponent(id)}`}
    >
      {id} ↗
    </a>
  );
}
