// The state of the server and its feeds in words, for the masthead, the banners and /health.

import { DAY, ago, clock, dayAndClock, fullTime, span } from "./format.js";

const FEED_NAMES = { english: "The English feed", translation: "The translated feed", rss: "RSS" };

const since = (time) => (Date.now() - Date.parse(time) < DAY ? clock(time) : dayAndClock(time));

/** A `kind` picks the colour, a `label` fits the masthead, and a `title` and a `text` a banner. */
const problem = (kind, label, title, text) => ({ kind, label, title, text });

function serverProblem({ connected, refusal, status }) {
  const cutOff = (...words) => problem("disconnected", ...words);
  if (connected) {
    const title = "The server cannot read new stories";
    return status.problem && cutOff("Disconnected", title, status.problem);
  }
  if (!refusal) {
    return cutOff("Disconnected", "Disconnected", "This page will catch up when the server is back.");
  }
  if (refusal.status === 401) {
    const advice = "Reload the page, and give the token as the password.";
    return cutOff("Not signed in", "The server asks for its token", advice);
  }
  return refusal.status === 429
    ? cutOff("Server busy", "The server is busy", "This page will catch up when it has room.")
    : cutOff("Refused", "The server refuses this page", refusal.message);
}

function staleNews({ last_slot: slot, lag_seconds: age }, title, consequence) {
  const text = `Its last slot is ${span(age * 1000)} old${consequence}.`;
  return slot && problem("stale", `Stale · ${ago(age * 1000)}`, title, text);
}

function feedProblems(status) {
  const { feeds = [], stale, last_slot: slot } = status;
  const name = ({ feed }) => (feeds.length > 1 ? (FEED_NAMES[feed] ?? feed) : "The feed");
  const where = (state) => feeds.filter((feed) => feed.state === state);
  const stopped = feeds.find((feed) => feed.stopped_at);
  const allStale = stale && feeds.every((feed) => feed.stale || !feed.last_slot);
  return [
    ...where("unreachable").map((feed) => {
      const title = `${name(feed)} cannot be reached since ${since(feed.unreachable_since)}`;
      return problem("stale", "Feed unreachable", `${title}: ${feed.cause}`, "It is being retried.");
    }),
    ...(allStale
      ? [staleNews(status, "The news is stale", `, so stories are as of ${fullTime(slot)}`)]
      : feeds.map((feed) => feed.stale && staleNews(feed, `${name(feed)} is stale`, ""))),
    stopped &&
      problem(
        "stale",
        "Not following",
        `Nothing has followed the feed since ${since(stopped.stopped_at)}`,
        "New slots come once newsvec runs again.",
      ),
  ];
}

/** Return all that keeps the news from being live, gravest first. */
export const problems = (live) =>
  [serverProblem(live), ...(live.status ? feedProblems(live.status) : [])].filter(Boolean);

/** Return the gravest problem, or else the like for news that is live or still to come. */
export function verdict(live) {
  const [gravest] = problems(live);
  if (gravest) return gravest;
  const { feeds, last_slot: slot, lag_seconds: age, generated } = live.status;
  if (!slot || feeds.some(({ state }) => state === "waiting")) {
    return { kind: "loading", label: "Waiting for news", title: "Waiting for news" };
  }
  const label = `Live · ${generated ? clock(slot) : ago(age * 1000)}`;
  return { kind: "live", label, title: "The news is live" };
}
