import { Option } from 'commander';
import { createToken, revokeToken } from '../operations/access.ts';
import { listTokens, TOKEN_SCOPES } from '../store/access.ts';
import { command, define, type Register } from './invocation.ts';
import { progress, table } from './output.ts';

export const register: Register = (program, cli) => {
  const token = define(program, 'token', 'token create prometheus --scope read');

  command(token, 'create <name>', 'make a token, and show it once', 'token create prometheus --scope read')
    .addOption(
      new Option('--scope <scope>', 'all of the API, only reading, or only POST /inbound')
        .choices(TOKEN_SCOPES)
        .default('full'),
    )
    .action(async (name, { scope }) => {
      const secret = await createToken(await cli.open(), name, scope);
      progress('Keep it now: only its hash is stored.', true);
      cli.print({ name, scope, token: secret }, () => secret);
    });

  command(token, 'list', 'list them', 'token list').action(async () => {
    const tokens = await listTokens((await cli.open()).store);
    cli.print(tokens, () =>
      tokens.length > 0
        ? table(
            ['token', 'scope', 'created'],
            tokens.map(({ name, scope, created_at }) => [name, scope, cli.time(created_at)]),
          )
        : 'There are no tokens.',
    );
  });

  command(token, 'revoke <name>', 'end one at once', 'token revoke prometheus').action(async (name) => {
    await revokeToken(await cli.open(), name);
    cli.print({ name }, () => `The token ${name} is revoked.`);
  });
};
