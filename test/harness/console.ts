import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { expect } from 'vitest';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** Signed in by the proxy's header, if an address is given. */
export async function pageFor(browser, base, address, options = {}) {
  const context = await browser.newContext({
    baseURL: base,
    extraHTTPHeaders: address ? { 'x-user': address } : {},
    ...options,
  });
  context.setDefaultTimeout(60_000);
  return context.newPage();
}

export const button = (page, name) => page.getByRole('button', { name, exact: true });
export const textOf = (page, selector = 'main') => page.locator(selector).innerText();

/** Does something that loads a page, and waits for that. */
export const loading = (page, act) => Promise.all([page.waitForEvent('load'), act()]);
export const press = (page, name) => loading(page, () => button(page, name).click());
export const follow = (page, name) =>
  loading(page, () => page.getByRole('link', { name, exact: true }).first().click());

/** The first tap reaches the server, and its answer is still on the way when the second comes. */
export async function tapTwice(page, name) {
  const first = async (route) => {
    const request = route.request();
    await fetch(request.url(), {
      method: 'POST',
      body: request.postData(),
      headers: await request.allHeaders(),
      redirect: 'manual',
    }).catch(() => {});
  };
  await page.route('**', first, { times: 1 });
  await loading(page, () =>
    button(page, name).evaluate((element) => {
      element.click();
      setTimeout(() => element.click(), 400);
    }),
  );
}

export async function axeViolations(page) {
  await page.evaluate(AXE);
  const { violations } = await page.evaluate('axe.run({ iframes: false, resultTypes: ["violations"] })');
  return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 150)}`));
}

/** Tab reaches each link and control that can be seen. */
export async function expectAllWithinTab(page) {
  const count = await page.evaluate(() => {
    window.left = new Set(
      [...document.querySelectorAll('a[href], button, input, select, textarea, summary')].filter((each) =>
        each.checkVisibility(),
      ),
    );
    document.addEventListener('focusin', ({ target }) => window.left.delete(target));
    return window.left.size;
  });
  // A date has several stops. A frame has a process of its own, which hands the focus back in its own time.
  const leftAfterRound = async () => {
    await Promise.all(Array.from({ length: count }, () => page.keyboard.press('Tab')));
    return page.evaluate('[...left].map((each) => each.outerHTML)');
  };
  await expect.poll(leftAfterRound, { message: page.url(), interval: 0 }).toEqual([]);
}
