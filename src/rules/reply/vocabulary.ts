import { among, anyOf, exactly } from './patterns.ts';

/** A second guard only: a line must first have the shape of a signature, and is then refused if it holds one of these. */
export const HEDGE = among(`if, unless, until, only, but, not, no, nope, never, nevermind, don['’]?t, wait, hold, stop,
  cancel*, except, provided, providing, pending, subject, assuming, after, before, once, when, later, maybe, perhaps,
  actually, sorry, oops, wrong, mistake, correction, ignore, disregard, scratch, undo, retract*, revoke*, withdraw*, void,
  instead, half, partial*, partly, conditional*, provisional*, tentative*, max, maximum, up to, excluding, without,
  reject*, decline*, deny, denied, refuse*, ask, check, confirm, call, see, needs?, must, please, kidding, tomorrow,
  (mon|tues|wednes|thurs|fri|satur|sun)day, p\\.? ?s, nb, to, first, required, review, approval, sign, next, week, month,
  eur, usd, gbp, chf, otherwise, yet, nothing, limit, cap, capped, qty, excluded, urgent, depend(s|ing|ent), contingent,
  as long as, at most, however, although, though, whether, till, postpone*, defer*, invalid, error, ship, send, pay, deliver,
  kunhan, mikäli, ikiwa, jika, kalau, nếu, dacă, jeżeli, pod warunkiem, sobald, solange, höchstens, sinon, à condition,
  siempre que, a menos que, purché, soltanto, desde que, indien, zodra, förutsatt, såfremt, якщо, при условии, بشرط,
  wenn, falls, nur, aber, nicht, nein, doch, warte*, halt, stopp, moment, sofern, vorbehalt*, erst, außer, hälfte,
  storn*, abgelehnt, später, si, sauf, mais, pas, non, seulement, attend*, annul*, moitié, sous réserve, après,
  pero, solo, sólo, salvo, excepto, esper[ae]*, mitad, se, aspett*, metà, só, não, mas, apenas, metade, aguard*,
  als, alleen, maar, niet, nee, wacht, mits, tenzij, om, hvis, bara, bare, kun, inte, ikke, nej, nei, vänta, vent,
  jos, ei, vain, odota, jeśli, tylko, ale, nie, czekaj, pokud, jen, ne, nem, csak, eğer, sadece, hayır, bekle,
  если, только, но, не, нет, ні, стоп, подожд*, отмен*, όχι, לא, אם, لا, إذا,
  不, 需, 要, 须, 问, 请, 再, 只, 但, 如果, 等, 半, 取消, 除, 暂, 暫, 先, 待, 保留, 条件, 却下, 中止, 撤回, 否, 아니, 취소, 보류, 경우, 절반`);

export const AFTERTHOUGHT = new RegExp(
  `^${anyOf(`p\\.? ?p?s, actually, wait, hold on, only if, but only, on second thoughts?, scratch that, sorry, oops,
  nachtrag, nur wenn, doch nicht, seulement si, finalement, solo si, solo se`)}(?![\\p{L}\\p{N}])`,
  'u',
);

const CLOSING = anyOf(`(many |with )?thanks( a lot| so much| very much| again| in advance| all)?, thx, ty, ta, tks,
  thank you( very much| so much)?, much appreciated, cheers, all the best, best wishes, br, kr, rgds, v/r, respectfully,
  (with )?((very )?(best|kind|kindest|warm|warmest) )?regards, best, warmly, (yours )?(sincerely|faithfully|truly), yours,
  have a (good|nice|great) (day|weekend|one), take care,
  danke( schön| sehr|schön)?, (vielen|besten|herzlichen) dank, mfg, vg, lg, gru(ß|ss), grü(ß|ss)e,
  (mit )?(freundliche|beste|viele|liebe|herzliche|schöne)[nm]? (grü(ß|ss)en?|gru(ß|ss)),
  merci( beaucoup| bien| d['’]avance)?, (bien )?cordialement, cdt, cdlt, bien à (vous|toi), bonne journée,
  (sincères |meilleures )?salutations, (muchas )?gracias, saludos( cordiales)?, un (cordial )?saludo, atentamente,
  grazie( mille)?, (cordiali |distinti )?saluti, (muito )?obrigad[oa], atenciosamente, (melhores )?cumprimentos,
  abraços?, bedankt, dank (je|u)( wel)?, (met )?(vriendelijke|hartelijke) groet(en)?, groet(en|jes)?, mvg,
  tack, takk?, mvh, (med )?(vänliga? hälsning(ar)?|ven[n]?lig hilsen), hälsningar, hilsen, kiitos,
  (ystävällisin )?terveisin, dziękuję, dzięki, pozdrawiam, z poważaniem, děkuji, díky, s pozdravem, köszönöm,
  üdvözlettel, mulțumesc, cu stimă, teşekkürler, saygılarımla, ευχαριστώ, спасибо, с уважением, дякую, з повагою,
  תודה, בברכה, شكرا, شكراً, مع التحية, धन्यवाद, terima kasih, 谢谢, 謝謝, 多谢, 此致, 敬礼, 祝好, 以上(です)?,
  ありがとうございま(す|した), (どうぞ)?(よろしく|宜しく)お願い(いた|致)?します, 감사합니다, 고맙습니다`);

/** One or several closings at the start of a line, such as "Thanks and regards,". */
export const CLOSINGS = new RegExp(
  `(?:${CLOSING}(?![\\p{L}\\p{N}'’])(?:[ ,.!。、/|]{1,4}|$)(?:(?:and|und|et|y|e|en|&) )?)`,
  'iuy',
);
export const WHOLE_CLOSING = new RegExp(`^${CLOSING}$`, 'iu');

const PRODUCT = anyOf(`iphone, ipad, android, samsung, galaxy, huawei, xiaomi, pixel, blackberry, xperia, ios, mac,
  windows, outlook, gmail, yahoo, aol, proton, protonmail, thunderbird, k-9, spark, superhuman, bluemail, gmx, web\\.de,
  nine, boxer, zoho, verizon, at&t, t-mobile, mail, e-?mail, mobile, phone, smartphone, tablet, device, app, secure,
  wireless, handy, mobiltelefon, gerät, appareil, téléphone, móvil, celular, dispositivo, courrier, correo, posta, s?\\d{1,2}, [45]g, lte`);
const SENT = anyOf(`sent, get, gesendet, von, diese nachricht wurde, envoyé, obtenir, télécharge[rz], enviado, obtener,
  obter, inviato, scarica, ottieni, verzonden, verstuurd, skickat, hämta, sendt, hent, lähetetty, wysłane, odesláno,
  отправлено, outlook`);
const LINK_WORD =
  anyOf(`from, my, with, via, using, for, on, the, an?, von, meinem, mit, für, gesendet, de, mon, depuis,
  à partir de, pour, desde, mi, para, do, meu, da, dal, mio, per, vanaf, mijn, voor, från, fra, min, för, til, z, mojego,
  mého, с, из, моего, для, downloaden, herunterladen, beziehen`);

/** "Sent from my iPhone", with every word known. */
export const DEVICE = new RegExp(
  `^(?:${SENT}(?=.{0,60}${PRODUCT})(?:[ ,-]{1,2}(?:${LINK_WORD}|${PRODUCT})){1,12}|${anyOf(`(iphone|ipad|android)から送信,
  发自我的 ?(iphone|ipad|手机), 從我的 ?(iphone|ipad) ?傳送, 나의 (iphone|ipad)에서 보냄, 获取 ?outlook for (ios|android),
  outlook for (ios|android) ?を取得, lähetetty iphonesta, iphone['’]umdan gönderildi`)})(?:[ ,.-]{1,3}(?:please )?(?:excuse|forgive|pardon) (?:my |any |the )?(?:brevity|typos)(?: (?:and|or) (?:any )?(?:brevity|typos))?)?\\.?$`,
  'iu',
);

const STREETS = `street, st, road, rd, avenue, ave, lane, drive, boulevard, blvd, square, way, suite, floor, building, box,
  house, parkway, plaza, \\p{L}{0,20}(straße|strasse|str|weg|platz|allee|gasse|straat|laan|gatan|vägen|vej|katu), rue, cedex,
  calle, avenida, via, piazza, rua, ul`;
export const STREET = among(STREETS);

/** Words of a job, a department, a company or a street: what shows a line to belong to a signature. */
export const TRADE =
  among(`manager, director, head, chief, officer, president, vp, ce?[eftoi]o, lead, senior, sr, junior,
  assistant, associate, analyst, engineer, accountant, controller, buyer, clerk, specialist, coordinator, supervisor,
  administrator, consultant, executive, partner, owner, founder, representative, counsel, planner, managing, team,
  department, dept, division, office, purchasing, procurement, finance, financial, accounts?, accounting, payable,
  receivable, sales, marketing, operations, logistics, supply, chain, legal, hr, human, resources, engineering, support,
  customer, services?, treasury, warehouse, quality, regional, global, general, phd, mba, cpa,
  ltd, limited, inc, llc, llp, plc, corp, corporation, company, co, group, holdings?, university, gmbh, ag, kg, se, sarl,
  sas, s\\.a, s\\.l, s\\.p\\.a, srl, b\\.?v, n\\.?v, ab, a/s, oy, pty, ооо,
  \\p{L}{0,20}(leiter|leiterin|leitung|abteilung), geschäftsführ*, einkauf*, vertrieb, buchhaltung, prokurist*, vorstand,
  amtsgericht, registergericht, handelsregister, sitz, responsable, directeur, directrice, direction, chef, gérant*,
  achats?, acheteu*, comptab*, directora?, gerente, jef[ea], compras, ventas, finanzas, departamento, responsabile,
  direttore, acquisti, ufficio, diretora?, hoofd, inkoop*, inköp*, kierownik, dyrektor, директор, менеджер, отдел*,
  bank, ${STREETS}, 株式会社, 有限会社, 주식회사,
  (公司|部|部長|課|課長|经理|經理|总监|팀|팀장)(?!\\p{L})`);

export const CONNECTOR =
  exactly(`of, and, for, the, at, in, und, für, der, den, am, im, von, van, de, des, du, la, le, les,
  et, d, l, del, y, di, da, do, dos, e, en, och, og, bin, al, i, s, he, him, his, she, her, hers, they, them`);

export const CONTACT_LABEL = exactly(`[tmfepwodca], tel, tél, tlf, ph, phone, telephone, téléphone, telefon, telefono,
  teléfono, telefone, telefoon, mob, mobile?, móvil, portable, handy, cell, cel, fax, telefax, direct, dial, line, ddi,
  office, work, main, desk, ext, x, e, mail, email, courriel, correo, web, website, internet, linkedin, twitter, facebook,
  instagram, youtube, skype, teams, whatsapp, pronouns, address, тел, моб, 電話, 电话, 携帯, 手机, 邮箱, 内線, 전화`);
