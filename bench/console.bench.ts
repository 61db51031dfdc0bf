import { test } from 'vitest';
import { installationOf } from './installation.ts';
import { inTurns, report, seconds } from './measure.ts';

test('the console, with a million exceptions, 100,000 requests and 100,000 checks', async () => {
  const { visit } = await installationOf(1_000_000);
  const [story, scope] = /\/exceptions\/(\d+)\/\w+/.exec(await visit('/search?q=777777'));
  const paths =
    `/ /alerts /alerts/big /alerts/big?exceptions-${scope}.page=200 /alerts/asking?days=365 /alerts/small-1 ${story}
    /search?q=777777 /search?q=rep7@example.com /search?q=nowhere /search?q=small /checks /checks?alert=empty /checks?to=2020-01-01
    /checks?checks.sort=exceptions /checks/1 /misfires /requests /requests?status=open /requests?requests.sort=subject
    /requests?person=rep7@example.com /requests/1 /me /me/decisions /healthz /metrics`.split(/\s+/);
  const times = await inTurns(5, ...paths.map((path) => () => seconds(() => visit(path))));
  for (const [time, path] of times
    .map((each, index) => [each, paths[index]])
    .sort(([a], [b]) => b - a)
    .slice(0, 8))
    report(`of ${paths.length} pages, ${path}`, `${Math.round(time * 1000)} ms`, time <= 0.2);
  for (const [work, query] of [
    ['sorting', `exceptions-${scope}.sort=.amount`],
    ['downloading', `download=exceptions-${scope}`],
  ])
    report(`${work} a million exceptions`, `${(await seconds(() => visit(`/alerts/big?${query}`))).toFixed(1)} s`);
});
