// Every form is safe to send twice (`once.ts`), and comes back as it was typed when it is refused (`refusals.tsx`).

import { hash } from 'node:crypto';
import { type Child, createContext, type FC, useContext } from 'hono/jsx';
import { newSecret } from '../rules/secrets.ts';
import type { Rejected } from './visit.ts';

/** The page that is being drawn. */
export const Here = createContext<{ path: string; rejected?: Rejected; operator?: boolean }>({ path: '/' });
const Refusal = createContext<Rejected | undefined>(undefined);

export const ForOperators: FC<{ children?: Child }> = ({ children }) => <>{useContext(Here).operator && children}</>;

export const formId = (to: string, fields: Record<string, string> = {}): string =>
  hash('sha256', JSON.stringify([to, fields])).slice(0, 8);

/** Drawn after the fields, so that it knows whether one of them has shown the message. */
const Problem: FC<{ of?: Rejected }> = ({ of }) => {
  if (!of || of.shown) return null;
  of.shown = true;
  return (
    <p class="problem" role="alert">
      {of.message}
    </p>
  );
};

interface FormProps {
  to: string;
  /** Hidden ones. */
  fields?: Record<string, string>;
  /** It only asks for a page. */
  get?: boolean;
  class?: string;
  children?: Child;
}

export const Form: FC<FormProps> = ({ to, fields = {}, get, children, class: style = 'inline' }) => {
  const { path, rejected } = useContext(Here);
  const form = formId(to, get ? {} : fields);
  const own = rejected?.form === form ? rejected : undefined;
  const hidden = get ? fields : { ...fields, form, back: path, once: newSecret(16) };
  return (
    <form method={get ? 'get' : 'post'} action={to} class={style}>
      {Object.entries(hidden).map(([name, value]) => (
        <input type="hidden" name={name} value={value} />
      ))}
      <Refusal.Provider value={own}>{children}</Refusal.Provider>
      <Problem of={own} />
    </form>
  );
};

export const Submit: FC<{ kind?: 'primary' | 'danger' | 'quiet'; children?: Child }> = ({ kind, children }) => (
  <button type="submit" class={kind}>
    {children}
  </button>
);

/** A button that acts, so a form and never a link. */
export const Post: FC<Pick<FormProps, 'to' | 'fields' | 'children'> & { kind?: 'primary' | 'danger' | 'quiet' }> = ({
  kind,
  children,
  ...form
}) => (
  <Form {...form}>
    <Submit kind={kind}>{children}</Submit>
  </Form>
);

interface FieldProps {
  label: string;
  name: string;
  value?: string | null;
  hint?: string;
  required?: boolean;
  type?: string;
  list?: string;
  maxlength?: number;
  /** Values with their labels, which make it a choice. */
  options?: [string, string][];
}

export const Field: FC<FieldProps> = ({ label, value, hint, options, type = 'text', ...input }) => {
  const refusal = useContext(Refusal);
  const typed = refusal?.typed.get(input.name) ?? value ?? '';
  const problem = refusal?.field === input.name && refusal.message;
  if (problem) refusal.shown = true;
  const own = { ...input, ...(problem && { 'aria-invalid': true, 'aria-describedby': 'problem', autofocus: true }) };
  const control = options ? (
    <select {...own}>
      {options.map(([each, text]) => (
        <option value={each} selected={each === typed}>
          {text}
        </option>
      ))}
    </select>
  ) : type === 'textarea' ? (
    <textarea {...own} rows={3} placeholder={hint}>
      {typed}
    </textarea>
  ) : (
    <input {...own} type={type} value={typed} placeholder={hint} />
  );
  return (
    <div class={type === 'textarea' ? 'field wide' : 'field'}>
      {/* biome-ignore lint/a11y/noLabelWithoutControl: it is in `control` */}
      <label>
        <span>{label}</span>
        {control}
      </label>
      {problem && (
        <p id="problem" class="problem" role="alert">
          {problem}
        </p>
      )}
    </div>
  );
};

export const anyOf = (values: readonly string[]): [string, string][] => [
  ['', 'any'],
  ...values.map((value): [string, string] => [value, value]),
];
