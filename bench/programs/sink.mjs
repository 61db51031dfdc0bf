// Notes each mail's subject and time, and accepts it after as many milliseconds as its argument says.
// Answers `take` with them all, and `{until: n}` when n have come.
import { buffer } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';

const delay = Number(process.argv[2]);
let mails = [];
let until = Number.POSITIVE_INFINITY;

function tell() {
  if (mails.length < until) return;
  until = Number.POSITIVE_INFINITY;
  process.send('there');
}

const server = new SMTPServer({
  disabledCommands: ['AUTH', 'STARTTLS'],
  disableReverseLookup: true,
  onData(stream, _session, done) {
    buffer(stream).then((raw) => {
      mails.push([/^Subject: (.*)$/m.exec(raw.toString('latin1', 0, 1500))?.[1], Date.now()]);
      tell();
      if (delay > 0) setTimeout(done, delay);
      else done();
    }, done);
  },
}).on('error', () => {});
const listener = server.listen(0, '127.0.0.1', 4096, () => process.send(listener.address().port));

process.on('message', (message) => {
  if (message.until) {
    until = message.until;
    return tell();
  }
  process.send(mails);
  mails = [];
});
process.on('disconnect', () => process.exit());
