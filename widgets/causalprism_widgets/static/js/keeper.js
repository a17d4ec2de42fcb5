// <cp-keeper data-kind="…" data-kept="…"> keeps a panel's work on the shelf, restores it after a
// reload, and lists recent work. keeping.py describes the data. With data-links it opens links too.
// Each browser tab writes drafts of its own. A new one starts from the last that any tab wrote.

const LINK_PREFIX = "#problem=";
// Where release 0.1 left its drafts, in sessionStorage and localStorage.
const RELEASED_KEYS = { problem: "causalprism.draft", data: "causalprism.draft.graph" };

/** This browser tab's name. A duplicated tab inherits the session of one that is still open. */
function browserTab() {
  if (window.causalprismTab) return window.causalprismTab;
  const name = (window.causalprismTab = sessionStorage.getItem("causalprism.tab") ?? `${Math.random()}`);
  sessionStorage.removeItem("causalprism.tab");
  addEventListener("pagehide", () => sessionStorage.setItem("causalprism.tab", name));
  return name;
}

const contentOf = (draft) => JSON.stringify([draft?.text, draft?.files]);

class Keeper extends HTMLElement {
  static observedAttributes = ["data-kept"];
  #stop;
  #queue = Promise.resolve();
  #tasks = 0;
  #stored = null;
  #fault = "";

  get kept() {
    return JSON.parse(this.dataset.kept);
  }

  get #session() {
    return `causalprism.shown.${this.dataset.kind}`;
  }

  connectedCallback() {
    const { signal } = (this.#stop = new AbortController());
    addEventListener("hashchange", () => this.#later(() => this.#openLink()), { signal });
    // A served page has its own event; see voila-template/leaving.js.
    for (const type of ["beforeunload", "cp-leaving"]) addEventListener(type, (event) => this.#wouldLoseWork() && event.preventDefault(), { signal });
    this.closest("details")?.addEventListener("toggle", ({ target }) => target.open && this.#later(() => this.#list()), { signal });
    this.#later(() => (this.kept ? this.#save() : this.#resume()));
    this.#later(() => this.#openLink());
  }

  disconnectedCallback() {
    this.#stop.abort();
  }

  attributeChangedCallback(_, before) {
    if (before !== null) this.#later(() => lull().then(() => this.#save()));
  }

  #wouldLoseWork() {
    const { kept } = this;
    const field = document.activeElement;
    if (field?.isBeingEdited && !("live" in field.dataset)) return true;
    return kept && (this.#fault || kept.tooLarge.length || (this.#tasks && kept.isEdited && contentOf(kept) !== contentOf(this.#stored)));
  }

  /** Tasks run one at a time, in order. */
  #later(task) {
    this.#tasks++;
    this.setAttribute("aria-busy", "true");
    this.#queue = this.#queue
      .then(task)
      .catch((error) => {
        const text = `This browser cannot keep your work (${error?.name}), so a reload would lose it. Download what you need.`;
        if (!this.#fault) showNotice({ text, kind: "error" });
        this.#fault = text;
      })
      .finally(() => --this.#tasks || this.removeAttribute("aria-busy"));
  }

  async #resume() {
    browserTab();
    await this.#adoptReleasedDrafts();
    const drafts = await shelf.list(this.dataset.kind);
    const draft = drafts.find(({ key }) => key === sessionStorage.getItem(this.#session)) ?? drafts[0];
    if (draft && !this.kept) await this.#restore(draft);
  }

  async #adoptReleasedDrafts() {
    const { kind } = this.dataset;
    for (const storage of kind in RELEASED_KEYS ? [localStorage, sessionStorage] : []) {
      const [text, work] = [storage.getItem(RELEASED_KEYS[kind]), `${Math.random()}`];
      if (!text) continue;
      await shelf.put({ key: work, work, kind, text, title: "An earlier draft", files: {}, tooLarge: [], isEdited: true, time: Date.now() });
      storage.removeItem(RELEASED_KEYS[kind]);
      sessionStorage.setItem(this.#session, work);
    }
  }

  async #restore(draft) {
    const files = {};
    for (const [role, [name, digest]] of Object.entries(draft.files)) {
      const blob = await shelf.file(digest);
      if (blob) files[role] = new File([blob], name);
    }
    this.#remember(draft);
    await request(this, "restore", { draft: draft.text, work: draft.work, is_edited: draft.isEdited }, { files });
    if (draft.tooLarge.length) showNotice({ text: `Your choices are back. Add ${draft.tooLarge.join(" and ")} again, as a file of that size is not kept.`, kind: "warn" });
  }

  async #save() {
    const { kept } = this;
    if (!kept || (kept.work === this.#stored?.work && contentOf(kept) === contentOf(this.#stored))) return;
    const blobs = {};
    for (const [, digest] of Object.values(kept.files)) {
      if (await shelf.file(digest)) continue;
      const [bytes] = await request(this, "kept_file", { digest }, { quietly: true });
      if (!bytes) return; // the file has been replaced since, and a newer draft follows
      blobs[digest] = new Blob([bytes]);
    }
    const draft = { ...kept, key: `${kept.work} ${browserTab()}`, kind: this.dataset.kind, time: Date.now() };
    await shelf.put(draft, blobs);
    this.#remember(draft);
    this.#fault = "";
  }

  #remember(draft) {
    this.#stored = draft;
    sessionStorage.setItem(this.#session, draft.key);
  }

  async #openLink() {
    if (!("links" in this.dataset && location.hash.startsWith(LINK_PREFIX))) return;
    await request(this, "open_link", { value: location.hash });
    // Left in the address, the link would replace the user's edits at the next reload.
    history.replaceState(history.state, "", location.pathname + location.search);
  }

  async #list() {
    const drafts = await shelf.list(this.dataset.kind);
    const alike = Map.groupBy(drafts, contentOf);
    const forget = (some) => () =>
      this.#later(async () => {
        await shelf.remove(some.map(({ key }) => key));
        await this.#list();
      });
    const rows = [...alike.values()].filter(([{ title }]) => title).map((copies) => {
      const [draft] = copies;
      const when = new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
      const isShown = contentOf(draft) === contentOf(this.kept);
      const open = button([element("b", {}, draft.title), element("small", {}, isShown ? "on screen" : when)], `Open ${draft.title}`, () => {
        this.closest("details").open = false;
        this.#later(() => this.#restore(draft));
      });
      return element("div", {}, open, button("×", `Forget ${draft.title}`, forget(copies)));
    });
    const tooLarge = this.kept?.tooLarge.join(" and ");
    const about = tooLarge ? `Too large to keep: ${tooLarge}.` : rows.length ? "This browser keeps your work, files included." : "Nothing is kept in this browser.";
    const all = drafts.length > 0 && button("Forget all of it", "Forget all of it", forget(drafts));
    this.replaceChildren(...rows, element("p", {}, element("span", {}, this.#fault || about), all));
  }
}

defineOnce("cp-keeper", Keeper);
