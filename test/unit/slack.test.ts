import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfiguration } from '../../src/definitions/project/project.ts';
import { validate } from '../../src/operations/validate.ts';
import { contentOf } from '../../src/slack/blocks.ts';
import { SCOPES } from '../../src/slack/slack.ts';
import { run } from '../harness/base-project.ts';
import { folder } from '../harness/files.ts';
import { isWithinLimits, textsIn } from '../harness/slack.ts';

test('whatever a letter holds, it fits, keeps its buttons, and has no markup or mention', () => {
  const piece = fc.constantFrom('<!channel>', '<@U1>', '<https://x.example|here>', '*b*', '&', '🔔', '\n', ' ', 'word');
  const text = fc
    .tuple(fc.array(piece, { maxLength: 6 }), fc.constantFrom(1, 2, 400, 5000))
    .map(([parts, times]) => parts.join('').repeat(times));
  const block = fc.oneof(
    fc.record({ text }),
    fc.record({ code: text }),
    fc.record({ fields: fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 3 }) }),
  );
  fc.assert(
    fc.property(text, fc.array(block, { maxLength: 60, size: 'medium' }), text, (subject, own, note) => {
      const choices = { request: 'r', keywords: ['APPROVE', 'X'.repeat(200)] };
      const { blocks, text: preview } = contentOf({ subject, blocks: [...own, { note }, { choices }], footer: 'End.' });
      expect(isWithinLimits(blocks)).toBe(true);
      expect(blocks.at(-2).elements).toHaveLength(2);
      for (const each of [{ type: 'plain_text', text: preview }, ...textsIn(blocks)]) {
        expect(each.text.isWellFormed()).toBe(true);
        if (each.type !== 'text')
          expect([each.type, /[<>]|&(?!amp;|lt;|gt;)/.test(each.text)]).toEqual(['plain_text', false]);
      }
    }),
    { seed: 16, numRuns: 60 },
  );
});

test('the manifest has the scopes that doctor looks for, and Socket Mode', () => {
  const { oauth_config, settings } = parse(readFileSync('docs/slack-app.yaml', 'utf8'));
  expect(oauth_config.scopes.bot).toEqual(SCOPES);
  expect(settings).toMatchObject({ socket_mode_enabled: true, interactivity: { is_enabled: true } });
});

test("the stand-in answers in the types of Slack's SDK", async () => {
  const options = ['--ignoreConfig', '--noEmit', '--strict', '--skipLibCheck', '--module', 'nodenext'];
  expect(await run('node_modules/.bin/tsc', [...options, 'test/harness/slack-samples.ts'])).toMatchObject({
    code: 0,
    stdout: '',
  });
});

const responses = 'responses: { within: 1d, valid: { APPROVE: } }';
test.each([
  [undefined, 'slack: { to: ann@example.com }', /Add "slack: \{bot_token/],
  [{ bot_token: 'x' }, `slack: { to: ann@example.com }\n  ${responses}`, /Add "app_token"/],
  [{ bot_token: 'x', app_token: 'y' }, `slack: { to: "#ops" }\n  ${responses}`, /Say who may/],
  [{ bot_token: 'x' }, 'slack:\n    to: #ops', /quotes/],
  [{ bot_token: 'x' }, 'slack: { to: ops }', /"#ops"/],
])('with the settings %j, %j is refused with its fix', (slack, action, fix) => {
  const dir = folder({
    'rowbell.yaml': { sources: { shop: {} }, slack },
    'alerts/a.yaml': `query: select 1\nactions:\n  ${action}\n`,
  });
  expect(() => validate(loadConfiguration(dir, {}))).toThrow(fix);
});
