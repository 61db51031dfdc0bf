import { REPLY_PREFIXES } from '../rules/reply/index.ts';
import { among, exactly } from '../rules/reply/patterns.ts';

const REPLY = exactly(REPLY_PREFIXES);
const FORWARD =
  exactly(`fwd?, forward(ed)?, wg, wtr, tr, rv, reenv, enc, i, inoltro, doorst, vb, vs, vl, pd, továbbítás,
  [İi]lt, πρθ, пересл, הועבר, 转发, 轉寄, 轉發, 転送, 전달`);
const TAG = exactly('ext, extern(al|e|o)?( e?-?mail| sender)?, spam, suspected spam, caution, warning, secure');

const AWAY = among(`auto, auto-? ?(reply|response|responder|antwort|svar), automat(ic|ed) (reply|response), ooo,
  out of (the )?office, on (vacation|holiday|leave), vacation (reply|notice), away from, abwesen*, automatische antwort,
  nicht im büro, außer haus, réponse automatique, absence, absente?, respuesta automática, fuera de la oficina, ausente,
  risposta automatica, fuori (sede|ufficio), resposta automática, automatisch antwoord, afwezig*, automatiskt? svar,
  frånvaro, fravær*, automaattinen vastaus, odpowiedź automatyczna, automatyczna odpowiedź, automatická odpověď,
  automatikus válasz, otomatik yanıt, автоматический ответ, автоответ, 自動応答, 自動返信, 不在, 自动回复, 自动答复, 自動回覆,
  자동 ?회신, 부재중`);
const RECEIPT =
  exactly(`read, not read, (read|return|delivery) receipt.{0,20}, delivered, relayed, recall, accepted, declined,
  tentative, gelesen, nicht gelesen, zugestellt, lesebestätigung, lu, non lu, remis, leído, no leído, entregado, letto,
  non letto, lida, gelezen, läst, læst, lest, przeczytano, прочитано, 開封済み?, 已读`);
const FAILURE = among(`undeliver*, returned mail, failure notice, fail(ed|ure), not (be )?delivered, non-?delivery,
  unzustellbar, non remis, no se puede entregar, non recapitabile, não é possível entregar, onbestelbaar, не доставлено,
  配信不能, 退信, 未送达`);
const DELAY = among('delay*, warning, still being retried, verzöger*, retardée?, retrasad*, success*, delivered');

/** What stands before the first colon, leaving out tags such as "[EXTERNAL]" that a gateway puts in front. */
function outermost(subject: string): { head: string; prefixed: boolean } {
  let rest = subject.slice(0, 500);
  while (true) {
    const tag = /^\s*(?:\[([^\]]{1,60})\]|\*{1,5}[^*]{1,40}\*{1,5}|\([^)]{1,40}\)|【[^】]{1,40}】)[\s:-]*/.exec(rest);
    if (tag?.[1] && (AWAY.test(tag[1]) || FORWARD.test(tag[1].split(':')[0] as string)))
      return { head: tag[1].split(':')[0] as string, prefixed: true };
    const [head = '', after] = rest.split(/[:：]/, 2);
    if (tag) rest = rest.slice(tag[0].length);
    else if (after !== undefined && TAG.test(head.trim())) rest = rest.slice(head.length + 1);
    else return { head: head.replace(/\[\d+\]/, '').trim(), prefixed: after !== undefined };
  }
}

export type SubjectKind = 'forward' | 'away' | 'receipt' | 'failure' | 'delay';

/** Only the outermost prefix counts: what follows is the subject of our own request, and may be anything. */
export function subjectKind(subject: string, body: string): SubjectKind | undefined {
  const { head, prefixed } = outermost(subject);
  if (prefixed && REPLY.test(head)) return undefined;
  // "VS:" marks a forward in Danish and Norwegian, but a reply in Finnish.
  if (/^vs$/i.test(head) && /Lähettäjä:|kirjoitti/.test(body)) return undefined;
  if (prefixed && FORWARD.test(head)) return 'forward';
  if (prefixed && RECEIPT.test(head)) return 'receipt';
  if (FAILURE.test(head)) return 'failure';
  if (AWAY.test(head)) return 'away';
  return DELAY.test(head) ? 'delay' : undefined;
}
