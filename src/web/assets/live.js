// Keeps the unread badge and the stream up to date. Every page works without it.
const badge = document.getElementById('unread');
const list = document.getElementById('live');
let source;
let marking;

function markRead() {
  clearTimeout(marking);
  marking = setTimeout(
    () => fetch('/me/stream/read', { method: 'POST', body: new URLSearchParams({ through: list.dataset.newest }) }),
    300,
  );
}

// A browser allows only six connections to a host, so a tab in the background gives its own up.
function listen() {
  source?.close();
  if (document.hidden || !badge) return;
  const own = new EventSource(`/me/stream/live${list ? `?after=${list.dataset.newest}` : ''}`);
  source = own;
  own.addEventListener('unread', ({ data }) => {
    badge.textContent = data === '100' ? '99+' : data;
    badge.hidden = data === '0';
    if (list && data !== '0') markRead();
  });
  own.addEventListener('entry', ({ data, lastEventId }) => {
    list.insertAdjacentHTML('afterbegin', data);
    list.dataset.newest = lastEventId;
  });
  own.addEventListener('signed-out', () => {
    source = own.close();
    location.reload();
  });
  // Its own reconnection would ask again from where the page began.
  own.addEventListener('error', () => {
    own.close();
    setTimeout(() => source === own && listen(), 2000);
  });
}

// A refused form is shown under the address that it was sent to, where a reload would send it again.
if (document.body.dataset.instead) history.replaceState(null, '', document.body.dataset.instead);
document.addEventListener('visibilitychange', listen);
document.querySelector('header nav [aria-current]')?.scrollIntoView({ block: 'nearest', inline: 'center' });
listen();
