// Readable names for GDELT's codes. The browser knows regions and languages by their ISO codes.

import naming from "/naming.js";
import { live } from "./live.js";

const regions = new Intl.DisplayNames("en", { type: "region" });
const languages = new Intl.DisplayNames("en", { type: "language" });

export const regionName = (iso) => regions.of(iso);

const countries = () => ({ ...naming.countries, ...live.status?.fictional_countries });

/** The country that the server takes a code for. A name stays as it is. */
export const countryName = (code) => countries()[code.toUpperCase()] ?? code;

/** The code of a country that was typed as it is shown. Anything else is left to the server. */
export const countryCode = (text) =>
  Object.entries(countries()).find(([, name]) => name.toLowerCase() === text.toLowerCase())?.[0] ??
  text;

// GDELT writes Azerbaijani as "axe".
export const languageName = (code) =>
  /^[a-z]{2,3}$/i.test(code) ? languages.of(code === "axe" ? "aze" : code) : code;

const TAXONOMY = new RegExp(naming.taxonomy);
const MISLEADING = new RegExp(naming.misleading);
const SPELLED_OUT = new Map(Object.entries(naming.spelledOut));

/** Whether a theme says anything of its article. */
export const isTelling = (theme) => !MISLEADING.test(theme) && theme.replace(TAXONOMY, "") !== "";

/** "WB_137_WATER" is "Water": a theme starts with the name of its taxonomy. */
export function themeName(theme) {
  const words = (theme.replace(TAXONOMY, "") || theme).replaceAll("_", " ").toLowerCase();
  const name = SPELLED_OUT.get(words) ?? words;
  return name[0].toUpperCase() + name.slice(1);
}

/** "Kano, Kano, Nigeria" is "Kano, Nigeria". */
export function placeName(place) {
  const parts = place.split(", ");
  return [...new Set([parts[0], parts.at(-1)])].join(", ");
}
