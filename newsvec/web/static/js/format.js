import { h } from "./dom.js";
import { live, streamTime } from "./live.js";

export const MINUTE = 60_000;
export const SLOT = 15 * MINUTE;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat("en-GB", options);
  return (time) => format(new Date(time));
};
const CLOCK = { hour: "2-digit", minute: "2-digit" };
const DATE = { day: "numeric", month: "short" };

export const clock = formatter(CLOCK);
export const day = formatter({ weekday: "long", day: "numeric", month: "long" });
export const dayAndClock = formatter({ ...DATE, ...CLOCK });
const utcDate = formatter({ ...DATE, year: "numeric", timeZone: "UTC" });
export const fullTime = formatter({ ...DATE, ...CLOCK, year: "numeric", timeZoneName: "short" });

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun, nouns = `${noun}s`) => (count === 1 ? noun : nouns);
export const counted = (count, ...noun) => `${number(count)} ${plural(count, ...noun)}`;
export const percent = (share) => `${Math.round(share * 100)}%`;

/** A length of time in its largest fitting unit. */
export function span(ms) {
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`;
  if (ms < 2 * DAY) return `${Math.floor(ms / HOUR)} h`;
  if (ms < 730 * DAY) return `${Math.floor(ms / DAY)} days`;
  return `${Math.floor(ms / (365.25 * DAY))} years`;
}

/** The same to the minute, or to the hour beyond two days, where "1 h" for 1 h 45 would mislead. */
export function exactSpan(ms) {
  if (ms < MINUTE) return `${Math.floor(ms / 1000)} s`;
  const [large, small] = ms < 2 * DAY ? [HOUR, MINUTE] : [DAY, HOUR];
  const rest = ms % large;
  return [ms >= large && span(ms - rest), rest >= small && span(rest)].filter(Boolean).join(" ");
}

/** Write the start or the `end` of one of the reader's days, as `since` and `until` take it. */
export function boundOfDay(text, end) {
  const midnight = new Date(`${text}T00:00`);
  if (end) midnight.setDate(midnight.getDate() + 1);
  return midnight.getTimezoneOffset() ? midnight.toISOString().replace(".000", "") : text;
}

/** Show a value of `since` or `until`. One with no zone is in UTC, and an age stays as it is. */
export function boundText(text) {
  if (/^\d{4}-\d\d-\d\d$/.test(text)) return utcDate(text);
  return /^\d{4}-.*(Z|:\d\d[+-][\d:]+)$/.test(text) && Date.parse(text) ? fullTime(text) : text;
}

export const ago = (ms) => (ms < MINUTE ? "just now" : `${span(ms)} ago`);

// Old news gets a date, since "just now" would mislead and "3 years ago" tells no two apart.
const age = (time) =>
  live.status?.stale ? dayAndClock(time) : ago(streamTime() - Date.parse(time));

/** A time that `refreshAges` keeps current. */
export const ageOf = (time) => h("time.age", { datetime: time, title: fullTime(time) }, age(time));

export function refreshAges() {
  for (const element of document.querySelectorAll("time.age")) {
    const text = age(element.dateTime);
    if (element.textContent !== text) element.textContent = text;
  }
}

export const timeOf = (time) =>
  h("time", { datetime: time, title: fullTime(time) }, dayAndClock(time));

/** GDELT's tone in a word. Most news lies between -10 and 10, and leans negative. */
export function toneOf(tone) {
  if (tone == null) return null;
  const word = tone <= -2 ? "negative" : tone >= 2 ? "positive" : "neutral";
  const title = `Mean tone ${tone.toFixed(1)}, scored by machine`;
  return h("span.tone", { "data-tone": word, title }, `${word} tone`);
}
