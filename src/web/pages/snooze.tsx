import { Duration } from 'luxon';
import { snoozable } from '../../operations/snooze.ts';
import { speechFor } from '../../templates/speech.ts';
import { Post } from '../forms.tsx';
import { page } from '../layout.tsx';
import { once } from '../once.ts';
import { Card, Heading } from '../parts.tsx';
import { formOf, routes } from '../visit.ts';

const inWords = (duration: number, locale: string): string =>
  Duration.fromMillis(duration, { locale }).shiftTo('days', 'hours', 'minutes', 'seconds').removeZeros().toHuman();

/** The link in a mail with `snooze`. Scanners open links, so only the POST acts. */
export const snoozePages = routes()
  .get('/snooze/:secret', async (c) => {
    const { subject, locale, zone, choices, resolved, until } = await snoozable(c.var.context, c.req.param('secret'));
    const { say, time, language } = speechFor(locale);
    const none = resolved
      ? say`This is no longer found, so there is nothing to snooze.`
      : say`This link has been used up. The next mail has a new one.`;
    return page(
      c,
      subject,
      <>
        <Heading title={subject} />
        {until && (
          <p class="banner good" role="status">
            {say`Snoozed until ${time(until, zone)}.`}
          </p>
        )}
        <Card>
          <p class="text">
            {choices.length > 0 ? say`For how long shall there be no more mail about this, to anyone?` : none}
          </p>
          <div class="actions">
            {choices.map((duration) => (
              <Post to={c.req.path} fields={{ for: String(duration) }}>
                {inWords(duration, language)}
              </Post>
            ))}
            {until && (
              <Post to={c.req.path} fields={{ for: '0' }} kind="danger">
                {say`End the snooze`}
              </Post>
            )}
          </div>
        </Card>
      </>,
      200,
      language,
    );
  })
  .post('/snooze/:secret', once, async (c) => {
    const { snooze } = await snoozable(c.var.context, c.req.param('secret'));
    await snooze(Number((await formOf(c)).get('for')));
    return c.redirect(c.req.path, 303);
  });
