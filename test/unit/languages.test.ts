import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LANGUAGES, speechFor } from '../../src/templates/speech.ts';
import { phrasesInSource } from '../harness/phrases.ts';

const source = phrasesInSource();
const places = (phrase) => phrase.match(/\{\d\}/g)?.sort() ?? [];

test.each(LANGUAGES.slice(1))('%s has all that Rowbell says, with the same values, and nothing else', (language) => {
  const phrases = JSON.parse(readFileSync(new URL(`../../src/templates/languages/${language}.json`, import.meta.url)));
  expect([...source].filter(([key, said]) => said && !(key in phrases))).toEqual([]);
  expect(Object.keys(phrases).filter((key) => !source.has(key))).toEqual([]);
  for (const [key, phrase] of Object.entries(phrases)) expect(places(phrase), key).toEqual(places(key));
});

test("a stored sentence is retold with the sentences in it, and a person's words stay as they are", () => {
  const { retell } = speechFor('de-CH');
  expect(retell('Your reply begins with "it says more than the answer". Its first line must be just JA or NEIN.')).toBe(
    'Ihre Antwort beginnt mit "it says more than the answer". In der ersten Zeile darf nur JA oder NEIN stehen.',
  );
  expect(retell('"n" could not be read: "$& {0}" is not a whole number.')).toBe(
    '"n" konnte nicht gelesen werden: "$& {0}" ist keine ganze Zahl.',
  );
  expect(retell('connection refused')).toBe('connection refused');
});

test('a language that Rowbell lacks gets the next one', () => {
  expect([speechFor('ja').language, speechFor('ja', 'fr-CA').language]).toEqual(['en', 'fr']);
});
