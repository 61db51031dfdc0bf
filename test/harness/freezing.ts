import { Context } from '../../src/engine/context.ts';

/**
 * Begins `work` as another process, which freezes just before its first statement to the store that matches, with
 * its values. Gives a function that thaws it, and waits for the work.
 */
export async function frozenAt({ context }, pattern, work) {
  const gate = {};
  const frozen = new Promise((freeze) => Object.assign(gate, { freeze }));
  const thawed = new Promise((thaw) => Object.assign(gate, { thaw }));
  const sent = [];
  const freezing = (sql) =>
    new Proxy(sql, {
      get(_, name) {
        if (name === 'transaction') return (inner, ...rest) => sql.transaction((tx) => inner(freezing(tx)), ...rest);
        if (!['rows', 'one', 'run'].includes(name)) return sql[name]?.bind?.(sql) ?? sql[name];
        return async (text, values, ...rest) => {
          gate.closed ||= pattern.test(`${text} ${JSON.stringify(values)}`);
          if (gate.closed) {
            gate.freeze();
            await thawed;
          }
          sent.push(sql[name](text, values, ...rest));
          return sent.at(-1);
        };
      },
    });
  const working = work(new Context({ ...context, store: freezing(context.store) }));
  await Promise.race([frozen, working]);
  if (!gate.closed) throw new Error(`No statement matched ${pattern}`);
  // A renewal that is on its way must not undo what the test does to a lease.
  await Promise.allSettled(sent);
  return () => {
    gate.thaw();
    return working;
  };
}
