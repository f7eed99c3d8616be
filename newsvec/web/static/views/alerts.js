import { address, get } from "../js/api.js";
import { columns, facts, foreign, h, nodes, outLink, section } from "../js/dom.js";
import { counted, dayAndClock, number, plural, timeOf } from "../js/format.js";
import { heading, jsonButton, ranking } from "../js/insights.js";
import { empty, moreButton } from "../js/states.js";

const WATCHES_A_PAGE = 30;

const watchLink = (watch) => h("a", { href: address("/alerts", { watch }) }, foreign(watch));

const alertCard = (alert) =>
  h(
    "article.card",
    { "data-alert": alert.id },
    h(
      "div.about",
      null,
      h(
        "p.meta",
        null,
        h("span.place", null, watchLink(alert.watch)),
        h("span", null, alert.reason === "new" ? "New" : "Growing"),
        h("span", null, timeOf(alert.time)),
        alert.url && h("span", null, outLink(alert.url, "First report")),
      ),
      h("h3.headline", { dir: "auto" }, h("a", { href: `/story/${alert.story}` }, alert.headline)),
    ),
    h(
      "div.figures",
      null,
      h(
        "p",
        { title: "When the alert was raised" },
        h("span", null, h("b", null, number(alert.sources)), ` ${plural(alert.sources, "source")}`),
      ),
    ),
  );

function troubles({ problem, failing }) {
  const lines = nodes(
    problem && `The last edit was not taken. ${problem}`,
    failing.map(
      ({ receiver, since, cause, waiting }) =>
        `${receiver} has failed since ${dayAndClock(since)}: ${cause}. ${counted(waiting, "message")} will be tried again.`,
    ),
  );
  const notes = lines.map((line) => h("p.note", null, line));
  return notes.length > 0 && section("Needs attention", notes);
}

function settings(watch) {
  const shown = {
    Names: watch.names.join(", "),
    Without: watch.exclude.join(", "),
    ...Object.fromEntries(Object.entries(watch.filters).map(([key, all]) => [key, all.join(", ")])),
    Sources: `${number(watch.min_sources)} or more`,
    "Sent to": watch.receivers > 0 && counted(watch.receivers, "address", "addresses"),
    Digest: watch.digest,
  };
  return section("This watch", facts(Object.fromEntries(Object.entries(shown).filter(([, v]) => v))));
}

export default async function render() {
  const watch = new URLSearchParams(location.search).get("watch");
  const page = (offset) => get("/api/alerts", "", { watch, offset });
  const [main, side, cards] = [h("div"), h("div"), h("div")];
  const [head, attention, nothing, watchList] = [h("div"), h("div"), h("div"), h("div")];
  const shown = new Set();
  let [watches, listed, drawn] = [[], WATCHES_A_PAGE, ""];

  // Cards that are there stay, so that an update moves neither the focus nor the scroll.
  function unseen(alerts) {
    const fresh = alerts.filter(({ id }) => !shown.has(id));
    for (const { id } of fresh) shown.add(id);
    return fresh.map(alertCard);
  }

  function listWatches() {
    const most = Math.max(watches[0]?.alerts ?? 0, 1);
    const rows = watches.slice(0, listed).map(({ name, alerts }) => ({
      label: watchLink(name),
      share: alerts / most,
      figure: number(alerts),
    }));
    watchList.replaceChildren(ranking(rows));
    return listed < watches.length ? listed : null;
  }

  function show(found) {
    cards.prepend(...unseen(found.alerts));
    const state = JSON.stringify([found.watches, found.delivery]);
    if (state === drawn) return;
    [drawn, watches] = [state, found.watches];
    const meta = watch
      ? h("a", { href: "/alerts" }, "All alerts")
      : counted(watches.length, "watch", "watches");
    head.replaceChildren(heading([meta], watch ?? "Alerts"));
    attention.replaceChildren(...nodes(found.delivery && troubles(found.delivery)));
    const advice = watches.length
      ? ["No alerts yet", "One comes when enough sources report a story that is about a watch."]
      : ["No watches", "Start newsvec with --watchlists FILE to hear when a story about a name breaks."];
    nothing.replaceChildren(...nodes(!shown.size && empty(...advice)));
    listWatches();
  }

  const first = await page(0);
  show(first);
  const older = moreButton("Older alerts", async () => {
    const found = await page(shown.size);
    cards.append(...unseen(found.alerts));
    return found.next;
  });
  const moreWatches = moreButton("More watches", () => {
    listed += 4 * WATCHES_A_PAGE;
    return listWatches();
  });
  const chosen = watches.find(({ name }) => name === watch);
  main.append(...nodes(head, attention, nothing, cards, first.next != null && older));
  side.append(
    ...nodes(
      chosen && settings(chosen),
      watches.length > 0 &&
        section("Watches", watchList, watches.length > listed && moreWatches),
      jsonButton(address("/api/alerts", "", { watch })),
    ),
  );
  return {
    title: watch ? `${watch}: alerts` : "Alerts",
    content: columns(main, side),
    update: async () => show(await page(0)),
  };
}
