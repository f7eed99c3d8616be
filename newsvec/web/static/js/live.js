// The one stream that a page holds open. It brings the status, and views fetch what they need.

const RETRY_MS = 2000;
const SILENCE_MS = 35_000; // The server speaks every 10 s, so this is a dead connection.

export const live = Object.assign(new EventTarget(), { status: null, connected: null });

let source, timer;

function announce(changes) {
  Object.assign(live, changes);
  live.dispatchEvent(new Event("change"));
}

function lost() {
  source.close();
  clearTimeout(timer);
  timer = setTimeout(connect, RETRY_MS);
  announce({ connected: false });
}

function heard(status) {
  clearTimeout(timer);
  timer = setTimeout(lost, SILENCE_MS);
  announce({ status, connected: true });
  if (document.hidden) connect();
}

function connect() {
  source?.close();
  clearTimeout(timer);
  // A browser allows six connections to a host, so hidden tabs give theirs up.
  if (document.hidden && live.status) return;
  source = new EventSource(`${location.origin}/api/stream?status_only=true`);
  source.addEventListener("error", lost);
  source.addEventListener("status", ({ data }) => heard(JSON.parse(data)));
  source.addEventListener("problem", ({ data }) =>
    heard({ ...live.status, problem: JSON.parse(data).detail }),
  );
}

/** Open the stream, and resolve once it has answered or failed. */
export function start() {
  document.addEventListener("visibilitychange", connect);
  addEventListener("pageshow", ({ persisted }) => persisted && connect());
  connect();
  return new Promise((resolve) => live.addEventListener("change", resolve, { once: true }));
}

/** The present, as stories know it: the last slot, unless the feed is keeping up with the clock. */
export function streamTime() {
  const { last_slot: slot, stale, generated } = live.status ?? {};
  if (!slot) return Date.now();
  return stale || generated ? Date.parse(slot) : Math.max(Date.now(), Date.parse(slot));
}
