// The page's address, and links to it.

/** <cp-address data-hash="…" data-search="…"> keeps those parts of a Voilà page's address up to date.
    With data-hash it also reports, as the action "address", a hash that the user arrives with. */
class Address extends HTMLElement {
  static observedAttributes = ["data-hash", "data-search"];
  #report = () => request(this, "address", { value: location.hash });

  connectedCallback() {
    if (!("voila" in document.body.dataset && "hash" in this.dataset)) return;
    addEventListener("hashchange", this.#report);
    if (location.hash) this.#report();
  }

  disconnectedCallback() {
    removeEventListener("hashchange", this.#report);
  }

  attributeChangedCallback(name, before, value) {
    if (!("voila" in document.body.dataset) || before === null || location.hash.startsWith(LINK_PREFIX)) return;
    const address = Object.assign(new URL(location), { [name.replace("data-", "")]: value });
    history.replaceState(history.state, "", address);
  }
}

/** A relative link leaves out this page's query, which holds the server's token. */
async function copyLink(address) {
  const link = new URL(address, location.origin + location.pathname).href;
  try {
    await navigator.clipboard.writeText(link);
    if (!document.querySelector(".cp-notice.warn")) showNotice({ text: "Link copied. It holds the whole problem.", kind: "info" });
  } catch {
    window.prompt("Copy this link. It holds the whole problem.", link);
  }
}

defineOnce("cp-address", Address);
