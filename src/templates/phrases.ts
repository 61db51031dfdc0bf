export interface Phrases {
  changed(title: string): string;
  deleted(title: string): string;
  fromTo(label: string, before: string, after: string): string;
  columnChanged(label: string): string;
  empty: string;
  yes: string;
  no: string;
  open: string;
  ended: string;
  because: string;
}

const PHRASES = {
  en: {
    changed: (title) => `${title} has changed`,
    deleted: (title) => `${title} was deleted`,
    fromTo: (label, before, after) => `${label} changed from ${before} to ${after}.`,
    columnChanged: (label) => `${label} has changed.`,
    empty: '(empty)',
    yes: 'yes',
    no: 'no',
    open: 'Open',
    ended: 'Your subscription has ended.',
    because: 'You get this because you subscribed to it.',
  },
  de: {
    changed: (title) => `${title} wurde geändert`,
    deleted: (title) => `${title} wurde gelöscht`,
    fromTo: (label, before, after) => `${label} wurde von ${before} auf ${after} geändert.`,
    columnChanged: (label) => `${label} wurde geändert.`,
    empty: '(leer)',
    yes: 'ja',
    no: 'nein',
    open: 'Öffnen',
    ended: 'Ihr Abonnement ist damit beendet.',
    because: 'Sie erhalten diese Nachricht, weil Sie sie abonniert haben.',
  },
  fr: {
    changed: (title) => `${title} a changé`,
    deleted: (title) => `Suppression de ${title}`,
    fromTo: (label, before, after) => `Le champ ${label} est passé de ${before} à ${after}.`,
    columnChanged: (label) => `Le champ ${label} a changé.`,
    empty: '(vide)',
    yes: 'oui',
    no: 'non',
    open: 'Ouvrir',
    ended: 'Votre abonnement a pris fin.',
    because: 'Vous recevez ce message en raison de votre abonnement.',
  },
  es: {
    changed: (title) => `${title} ha cambiado`,
    deleted: (title) => `Se ha eliminado ${title}`,
    fromTo: (label, before, after) => `${label} ha cambiado de ${before} a ${after}.`,
    columnChanged: (label) => `${label} ha cambiado.`,
    empty: '(vacío)',
    yes: 'sí',
    no: 'no',
    open: 'Abrir',
    ended: 'Su suscripción ha finalizado.',
    because: 'Recibe este mensaje porque se ha suscrito.',
  },
  sv: {
    changed: (title) => `${title} har ändrats`,
    deleted: (title) => `${title} har tagits bort`,
    fromTo: (label, before, after) => `${label} har ändrats från ${before} till ${after}.`,
    columnChanged: (label) => `${label} har ändrats.`,
    empty: '(tomt)',
    yes: 'ja',
    no: 'nej',
    open: 'Öppna',
    ended: 'Din prenumeration har avslutats.',
    because: 'Du får det här eftersom du prenumererar.',
  },
} satisfies Record<string, Phrases>;

export function languageOf(locale: string): string {
  return new Intl.Locale(locale).language;
}

/** In the first of these locales' languages that Rowbell speaks, or else in English. */
export function phrasesFor(...locales: string[]): Phrases {
  const language = locales.map(languageOf).find((each) => Object.hasOwn(PHRASES, each)) ?? 'en';
  return PHRASES[language as keyof typeof PHRASES];
}
