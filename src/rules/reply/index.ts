export { REFERENCE } from './lines.ts';
export type { SentMail } from './own-words.ts';
export { MY_SIGNATURE } from './phrases.ts';
export { type Answer, type Extra, HIDDEN, type Reading, readReply, STRUCK, UNREAD, type Written } from './reply.ts';
export { REPLY_PREFIXES, SHORTEST_CUT } from './subject.ts';
export { readVariables, type Variables } from './variables.ts';
