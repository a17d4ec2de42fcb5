// <cp-conditions data-table="…"> lists conditions a page at a time, and draws that page's nodes.
// It needs no kernel, so a report has it too. reports/mixture_overview.py describes the data.
// A click requests show_condition {value} or, with data-links, follows #condition-<place>.

const CONDITIONS_ON_A_PAGE = 20;
const MOST_NODE_COLUMNS = 28;

const asPercent = (share) => `${(100 * share).toFixed(share && (share < 0.01 || share > 0.99) && share < 1 ? 1 : 0)}%`;
const swatch = (colour) => element("span", { class: "cp-swatch", style: `background: ${colour}` });
const unbroken = (text) => text.replace(/ (?=[×+−≈])/g, "\u00a0");
const withSwatch = (text, colour) => text && element("span", { class: "cp-target" }, swatch(colour), element("span", {}, unbroken(text)));

/** `way` is 1 where the first click sorts upwards. A column that is `optional` goes if it is empty. */
const CONDITION_COLUMNS = [
  { key: "condition", title: "Condition", way: 1 },
  { key: "cells", title: "Rows", way: -1, kind: "number", draw: (row) => row.cells.toLocaleString("en") },
  { key: "hit", title: "Share hit", way: -1, hint: "The share of rows that any target hit, with its 95% interval", draw: shareHit },
  { key: "leading", title: "Leading changes", way: 1, draw: (row) => withSwatch(row.leading, row.colours[0]) || element("span", { class: "cp-muted" }, "none found") },
  { key: "own_gene_leads", title: "Own gene", way: -1, optional: true, hint: "Whether the node of the condition's name leads", draw: (row) => (row.leading ? { true: "leads", false: "no" }[row.own_gene_leads] : "") },
  { key: "second", title: "Second target", way: 1, optional: true, draw: (row) => withSwatch(row.second, row.colours[1]) },
  { key: "q_value", title: "q", way: 1, optional: true, kind: "number", hint: "The false discovery rate at which the condition is just called", draw: ({ q_value: q }) => (q < 0.001 ? "<0.001" : q.toPrecision(q < 0.01 ? 1 : 2)) },
];

function shareHit({ hit, low, high }) {
  const span = (name, from, to) => element("span", { class: name, style: `left: ${100 * from}%; width: ${100 * (to - from)}%` });
  const hasInterval = hit > 0 && low !== null;
  return element(
    "span",
    { class: "cp-share" },
    element("span", { class: "track" }, span("bar", 0, hit), hasInterval && span("interval", low, high)),
    element("span", { class: "number" }, asPercent(hit)),
    hasInterval && element("small", {}, `${asPercent(low).slice(0, -1)}–${asPercent(high)}`),
  );
}

const isBlank = (value) => value === null || value === "";
const naturally = new Intl.Collator("en", { numeric: true }).compare;

class Conditions extends HTMLElement {
  static observedAttributes = ["data-table"];
  #table = { rows: [] };
  #view = {};

  attributeChangedCallback() {
    this.#table = JSON.parse(this.dataset.table);
    const isLong = this.#table.rows.length > CONDITIONS_ON_A_PAGE;
    this.#view = { key: isLong ? "q_value" : "place", way: 1, page: 0, sought: "" };
    if (this.isConnected) this.#draw();
  }

  connectedCallback() {
    this.onclick = (event) => this.#click(event);
    this.oninput = ({ target }) => this.#show({ sought: target.value, page: 0 });
    // Paper has no pages to turn, so it gets every row.
    this.onPrint = ({ type }) => this.#show({ isWhole: type === "beforeprint" });
    for (const type of ["beforeprint", "afterprint"]) window.addEventListener(type, this.onPrint);
    this.#draw();
  }

  disconnectedCallback() {
    for (const type of ["beforeprint", "afterprint"]) window.removeEventListener(type, this.onPrint);
  }

  #show(changes) {
    Object.assign(this.#view, changes);
    this.#draw();
  }

  async #click({ target }) {
    const { sort, page, place } = target.closest("[data-sort], [data-page], [data-place]")?.dataset ?? {};
    const { key, way } = this.#view;
    if (sort) this.#show({ key: sort, way: sort === key ? -way : CONDITION_COLUMNS.find((one) => one.key === sort).way, page: 0 });
    else if (page) this.#show({ page: Number(page) });
    else if (place && "links" in this.dataset) location.hash = `condition-${place}`;
    else if (place) {
      const panel = this.closest(".cp");
      await request(this, "show_condition", { value: this.#table.rows[place - 1].condition });
      panel.querySelector("[data-back]")?.focus();
    }
  }

  /** Blanks come last, whichever way the rest run. */
  #listed() {
    const { key, way, sought } = this.#view;
    const wanted = sought.trim().toLowerCase();
    const isSought = (row) => [row.condition, ...row.marks.map(([node]) => node)].some((name) => name.toLowerCase().includes(wanted));
    const order = (a, b) => isBlank(a) - isBlank(b) || way * (typeof a === "string" ? naturally(a, b) : a - b);
    return this.#table.rows.filter(isSought).sort((a, b) => order(a[key], b[key]) || b.hit - a.hit);
  }

  #draw() {
    const listed = this.#listed();
    const size = this.#view.isWhole ? listed.length : CONDITIONS_ON_A_PAGE;
    const first = this.#view.isWhole ? 0 : this.#view.page * size;
    const rows = listed.slice(first, first + size);
    const isLong = this.#table.rows.length > CONDITIONS_ON_A_PAGE;
    const wanted = new DocumentFragment();
    wanted.append(
      element(
        "section",
        { class: "cp-card" },
        element("header", {}, element("h3", {}, "All conditions"), isLong ? this.#pager(first, rows.length, listed.length) : element("span", { class: "cp-hint" }, "Click one to open it")),
        element("div", { class: "cp-sideways" }, this.#list(rows)),
        !rows.length && element("p", { class: "cp-empty" }, "No condition or changed node has that in its name."),
      ),
      this.#figure(rows.filter((row) => row.marks.length).slice(0, 2 * CONDITIONS_ON_A_PAGE)) || "",
    );
    morph(this, wanted);
  }

  #pager(first, count, total) {
    const { page, sought } = this.#view;
    const turn = (label, sign, to, isOpen) => element("button", { type: "button", class: "cp-button small", "aria-label": label, "aria-disabled": String(!isOpen), "data-page": isOpen ? to : page }, sign);
    return [
      element("input", { class: "cp-field small", type: "search", placeholder: "Find a condition or node", "aria-label": "Find a condition or node", value: sought }),
      element("span", { class: "cp-hint", role: "status" }, `${Math.min(first + 1, total)}–${first + count} of ${total.toLocaleString("en")}`),
      turn("Previous conditions", "‹", page - 1, page > 0),
      turn("Next conditions", "›", page + 1, first + count < total),
    ];
  }

  #name({ condition, warnings }) {
    const doubt = warnings > 0 && element("span", { class: "doubt", title: `${warnings} warning${warnings > 1 ? "s" : ""}` }, "!");
    return element("th", { scope: "row" }, element("span", {}, element("button", { type: "button", title: condition }, condition), doubt));
  }

  #list(rows) {
    const { key, way } = this.#view;
    const columns = CONDITION_COLUMNS.filter((one) => !one.optional || this.#table.rows.some((row) => !isBlank(row[one.key])));
    const head = (one) =>
      element(
        "th",
        { class: `${one.key} ${one.kind ?? ""}`, "aria-sort": one.key === key && (way > 0 ? "ascending" : "descending") },
        element("button", { type: "button", "data-sort": one.key, title: one.hint }, one.title),
      );
    const cell = (row, one) => (one.draw ? element("td", { class: `${one.key} ${one.kind ?? ""}` }, one.draw(row)) : this.#name(row));
    return element(
      "table",
      { class: "cp-table cp-condition-list" },
      element("thead", {}, element("tr", {}, columns.map(head))),
      element("tbody", {}, rows.map((row) => element("tr", { "data-place": row.place }, columns.map((one) => cell(row, one))))),
    );
  }

  /** Each row's leading node, in the rows' order. Then other hits, and the commonest responses. */
  #nodesOf(rows) {
    const scores = new Map();
    for (const { marks } of rows) for (const [node, , share] of marks) scores.set(node, (scores.get(node) ?? 0) + (share ? 100 : 1));
    const leading = rows.flatMap(({ marks }) => marks.slice(0, 1).map(([node]) => node));
    const nodes = new Set([...leading, ...[...scores.keys()].sort((a, b) => scores.get(b) - scores.get(a))]);
    return scores.size && this.#table.nodes ? this.#table.nodes : [...nodes];
  }

  #figure(rows) {
    const every = this.#nodesOf(rows);
    const nodes = every.slice(0, MOST_NODE_COLUMNS);
    if (!nodes.length) return null;
    const cell = (row, node) => {
      const [, symbol, share, words] = row.marks.find(([name]) => name === node) ?? [];
      const kind = !symbol ? null : !share ? "responds" : share > 0.55 ? "most" : "some";
      return element("td", { class: kind, style: share ? `--share: ${Math.round(15 + 85 * share)}%` : null, title: words && `${row.condition}: ${words}` }, symbol);
    };
    const shown = new Set(rows.flatMap(({ marks }) => marks.filter(([node]) => nodes.includes(node)).map(([, symbol]) => symbol)));
    const meanings = { "▼": "lowered", "▲": "raised", "●": "set to a state", "◆": "otherwise changed", "▽": "falls in response", "△": "rises in response" };
    const key = Object.entries(meanings).filter(([symbol]) => shown.has(symbol)).map((pair) => pair.join(" "));
    if (every.length > nodes.length) key.push("Open a condition to see all of its nodes.");
    return element(
      "section",
      { class: "cp-card cp-figure-card" },
      element("header", {}, element("h3", {}, "What each of them changed"), element("span", { class: "cp-hint" }, "The stronger the colour, the more rows were hit")),
      element(
        "div",
        { class: "cp-sideways" },
        element(
          "table",
          { class: "cp-condition-grid", "aria-label": "Conditions by nodes" },
          element("thead", {}, element("tr", {}, element("td"), nodes.map((node) => element("th", { scope: "col", title: node }, element("span", {}, node))))),
          element("tbody", {}, rows.map((row) => element("tr", { "data-place": row.place }, this.#name({ ...row, warnings: 0 }), nodes.map((node) => cell(row, node))))),
        ),
      ),
      element("div", { class: "cp-symbols" }, key.map((text) => element("span", {}, text))),
    );
  }
}

defineOnce("cp-conditions", Conditions);
