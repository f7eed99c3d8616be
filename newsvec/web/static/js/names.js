// Readable names for GDELT's codes. The browser knows countries and languages by their ISO codes.

import themeRules from "/theme-rules.js";
import { live } from "./live.js";

// FIPS 10-4, then ISO 3166-1, wherever the two differ.
const ISO = new Map(
  `AA:AW AC:AG AG:DZ AJ:AZ AN:AD AQ:AS AS:AU AU:AT AV:AI AY:AQ BA:BH BC:BW BD:BM BF:BS BG:BD BH:BZ
  BK:BA BL:BO BM:MM BN:BJ BO:BY BP:SB BU:BG BX:BN BY:BI CB:KH CD:TD CE:LK CF:CG CG:CD CH:CN CI:CL
  CJ:KY CK:CC CN:KM CQ:MP CS:CR CT:CF CW:CK DA:DK DO:DM DR:DO EI:IE EK:GQ EN:EE ES:SV EZ:CZ FG:GF
  FP:PF FS:TF GA:GM GB:GA GG:GE GJ:GD GK:GG GM:DE GQ:GU GV:GN HA:HT HO:HN IC:IS IP:CP IS:IL IV:CI
  IZ:IQ JA:JP KN:KP KR:KI KS:KR KT:CX KU:KW KV:XK LE:LB LG:LV LH:LT LI:LR LO:SK LS:LI LT:LS MA:MG
  MB:MQ MC:MO MF:YT MG:MN MH:MS MI:MW MJ:ME MN:MC MO:MA MP:MU MU:OM NE:NU NG:NE NH:VU NI:NG NN:SX
  NS:SR NU:NI OD:SS PA:PY PC:PN PM:PA PO:PT PP:PG PS:PW PU:GW RB:RS RI:RS RM:MH RN:MF RP:PH RQ:PR
  RS:RU SB:PM SC:KN SE:SC SF:ZA SG:SN SN:SG SP:ES ST:LC SU:SD SV:SJ SW:SE SX:GS SZ:CH TB:BL TD:TT
  TI:TJ TK:TC TL:TK TN:TO TO:TG TP:ST TS:TN TT:TL TU:TR TX:TM UC:CW UK:GB UP:UA UV:BF VI:VG VM:VN
  VQ:VI VT:VA WA:NA WI:EH WZ:SZ YM:YE ZA:ZM ZI:ZW`
    .split(/\s+/)
    .map((pair) => pair.split(":")),
);

// Places without an ISO code of their own. Some of these letters mean another country in ISO.
const OTHER_PLACES = new Map(
  Object.entries({
    AT: "Ashmore Reef",
    AX: "Akrotiri",
    BQ: "Navassa",
    BS: "Bassas da India",
    CR: "Coral Sea Islands",
    EU: "Europa Island",
    GZ: "Gaza",
    MQ: "Midway",
    NT: "Netherlands Antilles",
    OS: "At sea",
    PF: "Paracels",
    PG: "Spratlys",
    WE: "West Bank",
  }),
);

const regions = new Intl.DisplayNames("en", { type: "region" });
const languages = new Intl.DisplayNames("en", { type: "language" });

export const regionName = (iso) => regions.of(iso);

export function countryName(fips) {
  const code = fips.toUpperCase();
  // No FIPS code starts with X, so generated news gives those to its fictional countries.
  if (!/^[A-WYZ][A-Z]$/.test(code)) return live.status?.fictional_countries?.[code] ?? fips;
  return OTHER_PLACES.get(code) ?? regionName(ISO.get(code) ?? code);
}

/** The code of a country that was typed by name. Anything else is taken to be a code already. */
export function countryCode(text) {
  const letters = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const codes = [...ISO.keys(), ...letters.flatMap((a) => letters.map((b) => a + b))];
  return codes.find((code) => countryName(code).toLowerCase() === text.toLowerCase()) ?? text;
}

// GDELT writes Azerbaijani as "axe".
export const languageName = (code) =>
  /^[a-z]{2,3}$/i.test(code) ? languages.of(code === "axe" ? "aze" : code) : code;

const TAXONOMY = new RegExp(themeRules.taxonomy);
const MISLEADING = new RegExp(themeRules.misleading);
const SPELLED_OUT = new Map(Object.entries(themeRules.spelledOut));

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
