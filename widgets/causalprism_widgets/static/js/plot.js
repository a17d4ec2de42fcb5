// <cp-plot data-figure="…"> draws a plotly figure at the size that CSS gives it.

const PLOT_CONFIG = { displaylogo: false, typesetMath: false, displayModeBar: false };

// A long handout draws each figure as it scrolls near, or when it is printed.
const MOST_PLOTS_AT_ONCE = 40;

// The colours of palette.py that a dark theme replaces, each by a variable of base.css.
const THEMED = { white: "--card", "#1b2233": "--ink", "#5b6579": "--muted", "#e1e5ed": "--line", "#f3f5f9": "--page", "#4740c8": "--accent", "#00694c": "--good", "#cdd3de": "--stray", "#332288": "--indigo" };

// A figure with more JSON than this takes longer than a frame, so its text is painted first.
const MOST_QUICK_LETTERS = 10_000;

let comingLull = null;
/** Figures that wait for this one are drawn together, with no frame between them. */
const sharedLull = () => (comingLull ??= lull().finally(() => (comingLull = null)));

class Plot extends HTMLElement {
  static observedAttributes = ["data-figure"];
  #sizes = new ResizeObserver(() => this.#schedule());
  // JupyterLab hides the page for a moment after a change of theme.
  #themes = new MutationObserver(() => setTimeout(() => this.#schedule(), 300));
  #drawn = "";
  #waiting = false;

  connectedCallback() {
    this.#sizes.observe(this);
    this.#themes.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
    this.#schedule();
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
    this.#themes.disconnect();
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
    await window.causalprismPlotly?.promise;
    const isQuick = this.dataset.figure.length <= MOST_QUICK_LETTERS;
    if (!isQuick && !document.hidden) await new Promise(requestAnimationFrame);
    await (isQuick && this.#drawn ? sharedLull() : lull());
    if (document.getElementsByTagName("cp-plot").length > MOST_PLOTS_AT_ONCE) {
      this.removeAttribute("aria-busy"); // it may never be needed
      await this.#isNeeded();
      this.setAttribute("aria-busy", "true");
    }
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
    const style = getComputedStyle(this);
    const frame = `${style.colorScheme} ${width} ${height} `;
    const wanted = frame + this.dataset.figure;
    if (!width || !height || wanted === this.#drawn) return;
    if (!this.#drawn) this.replaceChildren(element("div"));
    const { data, layout } = JSON.parse(this.dataset.figure, style.colorScheme === "dark" ? inTheme(style) : null);
    // In another theme `react` would leave parts as they were, and at another size the margins that it found.
    const draw = this.#drawn.startsWith(layout.margin?.autoexpand === false ? style.colorScheme : frame) ? "react" : "newPlot";
    const drawing = window.Plotly[draw](this.firstChild, data, { ...layout, width, height }, PLOT_CONFIG);
    this.#drawn = wanted;
    await drawing;
  }
}

function inTheme(style) {
  const themed = (colour) => {
    if (Array.isArray(colour)) return colour.map(themed);
    return Object.hasOwn(THEMED, colour) ? style.getPropertyValue(THEMED[colour]) : colour;
  };
  return (key, value) => (/color/.test(key) ? themed(value) : value);
}

defineOnce("cp-plot", Plot);
