export { sketchMail } from './additions.ts';
export { readResponse } from './response.ts';
export { type Reading, readVariables } from './variables.ts';
export { HIDDEN, ownWords, type Sender, STRUCK, UNREAD, type Words, wordsText } from './words.ts';
