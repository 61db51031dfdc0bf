import { among, anyOf } from './patterns.ts';
import { HEDGE } from './vocabulary.ts';

/** What a remark on a request speaks of, and a slogan does not. */
const BUSINESS = among(`i, my, me, it, this, that, they, should, would, could, might, cannot, under, over, below, above,
  less, fewer, cheaper, minus, price, discount, invoices?, budget, quote, amount, units?, pcs, pieces, items?, batch, rest,
  remainder, approv*, agree[sd]?, decides?, final, says?, today, tonight, suspicious, waiver, charges?,
  ich, bitte, preis, rechnung, rabatt, stück, je, prix, facture, remise, precio, factura, prezzo, fattura, preço, ik, prijs`);
const COMMAND = new RegExp(
  `^${anyOf(`ship, send, pay, deliver, use, buy, order, make, keep, reduce, lower, change, split, leave, drop, skip, remove,
    add, charge, bill, book, get, let, tell, take, put, go, do, release, negotiate, try, talk, speak, and, or, also, note,
    edit, update`)}(?![\\p{L}\\p{N}])`,
  'iu',
);

const DAY = `(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(days?)?, (mon|diens|donners|frei|sams)tags?, mittwochs?, mo, di, mi,
  do, fr, (lun|mar|mercre|jeu|vendre|same)di, lunes, martes, miércoles, jueves, viernes, (maan|dins|woens|donder|vrij)dag`;
const HOURS_LABEL =
  anyOf(`(please note:? (that )?)?(my |our )?(usual |normal )?(working|work|office|opening|business) (days|hours|pattern|week)( are| is)?,
  i (usually |normally |only |do not |don['’]t )?work( part[- ]time)?, (meine )?(büro|arbeits|sprech|öffnungs)(zeiten|tage)( sind)?,
  horaires?, je travaille, horario, (mijn )?werkdagen( zijn)?, aanwezig`);
const HOURS_WORD =
  anyOf(`${DAY}, to, through, and, on, from, mornings?, afternoons?, bis, und, von, uhr, du, au, de, à, et, a, y,
  en, t/m, [ap]m, \\d\\d?([:.h]\\d\\d|h)?([ap]m)?`);
const HOURS = new RegExp(`^${HOURS_LABEL}(?:[ ,:&()–-]{1,3}${HOURS_WORD}){1,20}[.)]{0,2}$`, 'iu');

/** "My working days are Monday to Thursday", with every word known. */
export const isWorkingHours = (line: string): boolean => HOURS.test(line);

const JOB =
  anyOf(`manager, director, head, officer, lead, assistant, analyst, engineer, accountant, controller, buyer, clerk,
  specialist, coordinator, supervisor, administrator, consultant, executive, planner, president, pa,
  \\p{L}{0,20}leiter(in)?, responsable, directeur, directrice, acheteu(r|se), chargée?, jef[ea], gerente, responsabile, hoofd`);
const TITLE = new RegExp(
  `^(?:[\\p{L}-]{1,20} ){0,2}${JOB}(?:$|(?:,| [|–(-]| (?:of|for|to the|für|des?|du|di) )[\\p{L} ,&()-]{1,50}$)`,
  'iu',
);

/** "Category buyer, fresh produce": a title that is not capitalised as one. */
export const isJobTitle = (line: string): boolean => TITLE.test(line);

const INVITATION =
  /^(?:Please )?(?:follow|visit|find|call|see|like|join) (?:us|me|our)\b|^Sign up\b|^Book a (?:meeting|call)\b/i;
const HARMLESS_NUMBER = /\b(?:1[6-9]|20)\d\d\b|\bISO ?\d{4,5}\b|\b24\/7\b|\bover \d{2,3} years\b/g;

/** Whether a line that is no name, title or address could still be a fixed part of a signature. */
export function isTagline(line: string): boolean {
  if (!/^["“]?[\p{Lu}\d]/u.test(line) || !/\p{L}/u.test(line)) return false;
  if (/[^\p{L}\p{M}\p{N} .,:;!|/&()'’"“”#·•–—®™©-]|\.\.|\p{L}['’]t\b|\p{Lo}/iu.test(line)) return false;
  const said = line
    .replace(INVITATION, '')
    .replace(HARMLESS_NUMBER, ' ')
    .replace(/(?<!\bup) to /gi, ' ');
  // In a sentence a number is a quantity; among capitals it belongs to an address.
  if (/\d/.test(said) && /(?:^| )\p{Ll}{3}/u.test(said)) return false;
  return !HEDGE.test(said) && !BUSINESS.test(said) && !COMMAND.test(said);
}
