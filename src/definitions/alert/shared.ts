import { z } from 'zod';
import { address } from '../../base/addresses.ts';
import { list, text } from '../../base/fields.ts';
import { timezone } from '../../base/time.ts';
import { calendarSchema } from '../schedule/calendar.ts';
import { scheduleSchema } from '../schedule/schedule.ts';
import { locale } from './alert-schema.ts';
/** What an alert's meaning depends on. A revision keeps its own copy of these. */
export const sharedSchema = z.strictObject({
  timezone: timezone.default('UTC'),
  locale: locale.default('en'),
  lists: z.record(z.string(), list(address)).default({}),
  calendar: text.optional().describe('The default calendar of business days.'),
  calendars: z.record(z.string(), calendarSchema).default({}),
  schedules: z.record(z.string(), scheduleSchema).default({}),
});
