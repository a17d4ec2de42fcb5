// <cp-keeper data-draft="…"> keeps the problem in the browser, since a reload starts a new kernel.
// Each tab has its own draft. A new tab starts from the last one that any tab saved.
// With data-name="…" it keeps another panel's draft, and opens no links.

const DRAFT_KEY = "causalprism.draft";
const LINK_PREFIX = "#problem=";

class Keeper extends HTMLElement {
  static observedAttributes = ["data-draft"];
  #onLink = () => this.#openLink();
  #hasFailed = false;

  get #key() {
    return this.dataset.name ? `${DRAFT_KEY}.${this.dataset.name}` : DRAFT_KEY;
  }

  connectedCallback() {
    window.addEventListener("hashchange", this.#onLink);
    if (this.dataset.draft) return;
    this.#withStorage(() => {
      const draft = sessionStorage.getItem(this.#key) ?? localStorage.getItem(this.#key);
      if (draft) request(this, "restore", { draft });
    });
    this.#openLink();
  }

  disconnectedCallback() {
    window.removeEventListener("hashchange", this.#onLink);
  }

  attributeChangedCallback() {
    if (!this.dataset.draft) return;
    this.#withStorage(() => {
      sessionStorage.setItem(this.#key, this.dataset.draft);
      localStorage.setItem(this.#key, this.dataset.draft);
    });
  }

  #openLink() {
    if (this.dataset.name || !location.hash.startsWith(LINK_PREFIX)) return;
    request(this, "open_link", { value: location.hash });
    // Left in the address, the link would replace the user's edits at the next reload.
    history.replaceState(null, "", location.pathname + location.search);
  }

  #withStorage(use) {
    try {
      use();
    } catch (error) {
      const text = `This browser cannot keep a draft (${error.name}), so a reload would lose your edits. Use Save.`;
      if (!this.#hasFailed) showNotice({ text, kind: "error" });
      this.#hasFailed = true;
    }
  }
}

/** The address leaves out the query, which holds the server's token. */
async function copyLink(code) {
  const link = location.origin + location.pathname + LINK_PREFIX + code;
  try {
    await navigator.clipboard.writeText(link);
    showNotice({ text: "Link copied. It holds the whole problem.", kind: "info" });
  } catch {
    window.prompt("Copy this link. It holds the whole problem.", link);
  }
}

defineOnce("cp-keeper", Keeper);
