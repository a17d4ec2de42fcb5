// <cp-plot data-figure="…"> draws a plotly figure at the size that CSS gives it.

const PLOT_CONFIG = { displaylogo: false, typesetMath: false, displayModeBar: false };

// A long handout draws each figure as it scrolls near, or when it is printed.
const MOST_PLOTS_AT_ONCE = 40;

class Plot extends HTMLElement {
  static observedAttributes = ["data-figure"];
  #sizes = new ResizeObserver(() => this.#schedule());
  #drawn = "";
  #waiting = false;

  connectedCallback() {
    this.#sizes.observe(this);
    this.#schedule();
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    if (this.#drawn) window.Plotly.purge(this.firstChild);
    this.#drawn = "";
  }

  attributeChangedCallback() {
    this.#schedule();
  }

  /** A burst of changes draws once, with the last figure. */
  async #schedule() {
    if (this.#waiting || !this.isConnected) return;
    this.#waiting = true;
    this.setAttribute("aria-busy", "true");
    await window.causalprismPlotly;
    await new Promise((resolve) => setTimeout(resolve));
    if (document.getElementsByTagName("cp-plot").length > MOST_PLOTS_AT_ONCE) await this.#isNeeded();
    this.#waiting = false;
    try {
      await this.#draw();
    } catch (error) {
      this.textContent = `This figure could not be drawn: ${error.message}`;
      this.#drawn = "";
      console.error(error);
    }
    if (!this.#waiting) this.removeAttribute("aria-busy");
  }

  #isNeeded() {
    return new Promise((resolve) => {
      const nearness = new IntersectionObserver((seen) => seen.at(-1).isIntersecting && done(), { rootMargin: "100%" });
      const done = () => {
        nearness.disconnect();
        window.removeEventListener("beforeprint", done);
        resolve();
      };
      nearness.observe(this);
      window.addEventListener("beforeprint", done);
    });
  }

  async #draw() {
    const [width, height] = [this.clientWidth, this.clientHeight];
    const wanted = `${width} ${height} ${this.dataset.figure}`;
    if (!width || !height || wanted === this.#drawn) return;
    if (!this.#drawn) this.replaceChildren(element("div"));
    const { data, layout } = JSON.parse(this.dataset.figure);
    const drawing = window.Plotly.react(this.firstChild, data, { ...layout, width, height }, PLOT_CONFIG);
    this.#drawn = wanted;
    await drawing;
  }
}

defineOnce("cp-plot", Plot);
