// Readable names for GDELT's codes. The browser knows regions and languages by their ISO codes.

import realCountries from "/names/countries.js";
import { get } from "./api.js";
import { live } from "./live.js";

const regions = new Intl.DisplayNames("en", { type: "region" });
const languages = new Intl.DisplayNames("en", { type: "language" });

export const regionName = (iso) => regions.of(iso);

const countries = () => ({ ...realCountries, ...live.status?.fictional_countries });

/** The country that the server takes a code for. A name stays as it is. */
export const countryName = (code) => countries()[code.toUpperCase()] ?? code;

/** The code of a country that was typed as it is shown. Anything else is left to the server. */
export const countryCode = (text) =>
  Object.entries(countries()).find(([, name]) => name.toLowerCase() === text.toLowerCase())?.[0] ??
  text;

// GDELT writes Azerbaijani as "axe".
export const languageName = (code) =>
  /^[a-z]{2,3}$/i.test(code) ? languages.of(code === "axe" ? "aze" : code) : code;

/** A text node for a theme's code, which becomes its name once the server has given that. */
export function themeName(code) {
  const text = new Text(code);
  get("/names/theme", { code }).then(
    (name) => (text.data = name),
    () => {}, // The code will do, and the masthead reports a lost connection.
  );
  return text;
}
