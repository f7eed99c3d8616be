// The one stream that a page holds open. It brings the status, and views fetch what they need.

import { request } from "./api.js";

const STREAM = "/api/stream?status_only=true";
const RETRY_MS = 2000;
const BUSY_RETRY_MS = 10_000;
const ANSWER_MS = 5000;
const SILENCE_MS = 35_000; // The server speaks every 10 s, so this is a dead connection.
const NO_ANSWER = [502, 503, 504];

/** `refusal` is the error with which the server turns the stream down, while it does. */
export const live = Object.assign(new EventTarget(), {
  status: null,
  connected: null,
  refusal: null,
});

let source, timer;

function announce(changes) {
  Object.assign(live, changes);
  live.dispatchEvent(new Event("change"));
}

const ask = (url, options) => request(url, { signal: AbortSignal.timeout(ANSWER_MS), ...options });

const errorOf = (promise) =>
  promise.then(
    () => null,
    (error) => error,
  );

/** A browser holds a request while it asks for the password, but not one without credentials. */
async function passwordPrompt() {
  const error = await errorOf(ask("/api/status", { credentials: "omit" }));
  return error?.status === 401 ? error : null;
}

/** An EventSource does not tell why it failed, so ask again in a way that does. */
async function diagnose() {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const error = await errorOf(ask(`${STREAM}&follow=false`, { signal }));
  if (signal.aborted) return { connected: false, refusal: await passwordPrompt() };
  const refusal = error && !NO_ANSWER.includes(error.status) ? error : null;
  if (refusal?.status !== 429) return { connected: false, refusal };
  // With no stream to be had, the page can still ask for the status now and then.
  return ask("/api/status")
    .then((response) => response.json())
    .then(
      (status) => ({ connected: true, refusal, status }),
      () => ({ connected: false, refusal }),
    );
}

async function lost() {
  const failed = source;
  failed.close();
  clearTimeout(timer);
  const found = await diagnose();
  if (source !== failed) return;
  // After a 401, each further try would make the browser ask for the password again.
  if (found.refusal?.status !== 401) {
    timer = setTimeout(connect, found.refusal ? BUSY_RETRY_MS : RETRY_MS);
  }
  announce(found);
}

async function unanswered() {
  const waiting = source;
  const isWaiting = () => source === waiting && waiting.readyState === EventSource.CONNECTING;
  timer = setTimeout(lost, SILENCE_MS);
  const refusal = isWaiting() && (await passwordPrompt());
  if (refusal && isWaiting()) announce({ connected: false, refusal });
}

function heard(status) {
  clearTimeout(timer);
  timer = setTimeout(lost, SILENCE_MS);
  announce({ status, connected: true, refusal: null });
  if (document.hidden) connect();
}

function connect() {
  source?.close();
  clearTimeout(timer);
  // A browser allows six connections to a host, so hidden tabs give theirs up.
  if (document.hidden && live.status) return;
  source = new EventSource(location.origin + STREAM);
  timer = setTimeout(unanswered, ANSWER_MS);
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
