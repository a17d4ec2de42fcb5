// <cp-graph-editor> is a <cp-graph> that turns gestures into requests. It changes nothing itself:
//   add_node {x, y}      move_node {name, x, y}      rename_node {name, value}     remove_node {name}
//   add_edge {source, target}      remove_edge {source, target}      select {name}      deselect
// A node with `choices` opens a menu when clicked, which requests pick {name, state}.

const DRAG_THRESHOLD = 5;
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

class GraphEditor extends Graph {
  keepsProportions = true;
  margin = { x: 14, top: 12, bottom: 22 };
  #drag = null;
  #pressed = null;
  #edge = null;
  #overlay = null;
  #names = new Set();

  connectedCallback() {
    const isNew = !this.svg;
    super.connectedCallback();
    if (!isNew) return;
    this.svg.addEventListener("pointerdown", (event) => this.#press(event));
    this.svg.addEventListener("pointermove", (event) => this.#move(event));
    this.svg.addEventListener("pointerup", () => this.#release());
    this.svg.addEventListener("click", (event) => this.#click(event));
    // A finger drags a node, or pans an enlarged canvas. Anywhere else it scrolls the page.
    const holds = () => this.#drag && (this.#drag.name !== undefined || this.closest(".large"));
    this.addEventListener("touchmove", (event) => holds() && event.preventDefault(), { passive: false });
    this.svg.addEventListener("pointercancel", () => this.#abandon());
    this.svg.addEventListener("dblclick", (event) => this.#rename(this.#shapeAt(this.#point(event))));
    this.addEventListener("keydown", (event) => this.#key(event));
    this.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.addEventListener("focusout", (event) => this.contains(event.relatedTarget) || this.#close());
    const tools = [
      ["+", "Zoom in", () => this.#zoom(1.3)],
      ["−", "Zoom out", () => this.#zoom(1 / 1.3)],
      ["⤢", "Fit to the window", () => this.redraw(true)],
    ];
    const buttons = tools.map((tool) => button(...tool));
    for (const one of buttons) one.dataset.repeats = true;
    this.append(element("div", { class: "cp-zoom" }, buttons));
  }

  /** A node that was added by a button or by undo may lie outside the view. */
  isOutOfSight() {
    const added = this.graph.nodes.filter((node) => !this.#names.has(node.name));
    this.#names = new Set(this.graph.nodes.map((node) => node.name));
    const { x, y, scaleX, scaleY } = this.camera;
    const outside = (at, size) => at < 0 || at > size;
    return added.some((n) => outside(x + n.x * scaleX, this.clientWidth) || outside(y + n.y * scaleY, this.clientHeight));
  }

  drawings() {
    const drag = this.#drag;
    const dragged = drag?.isMoving && this.shapes.get(drag.name);
    if (dragged && !drag.over && !drag.isLinking) Object.assign(dragged, this.#dropPoint(drag));
    const end = dragged && (this.shapes.get(drag.over) ?? (drag.isLinking && { ...drag.at, w: 1, h: 1 }));
    return [...super.drawings(), end && this.drawEdge({ source: drag.name, target: "", kind: "draft" }, false, end)];
  }

  drawNode(shape) {
    const drawn = super.drawNode(shape);
    drawn.setAttribute("tabindex", 0);
    drawn.setAttribute("role", "button");
    if (shape.node.name === this.#drag?.over) drawn.classList.add("over");
    if (!shape.isDot) drawn.append(element("circle", { class: "handle", cx: shape.w, r: 5.5 }));
    return drawn;
  }

  drawEdge(edge, ...rest) {
    const drawn = super.drawEdge(edge, ...rest);
    if (edge.source === this.#edge?.source && edge.target === this.#edge.target) drawn.classList.add("chosen");
    if (this.graph.edgesTakeFocus) drawn.setAttribute("tabindex", 0);
    return drawn;
  }

  #point({ clientX, clientY }) {
    const { left, top } = this.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  }

  #inGraph({ x, y }) {
    const camera = this.camera;
    return { x: Math.round((x - camera.x) / camera.scaleX), y: Math.round((y - camera.y) / camera.scaleY) };
  }

  #dropPoint({ at, grip }) {
    const within = (value, size) => Math.max(8, Math.min(size - 8, value));
    return { x: within(at.x - grip.x, this.clientWidth), y: within(at.y - grip.y, this.clientHeight) };
  }

  #shapeAt({ x, y }, except) {
    const isHit = (s) => s.node.name !== except && Math.abs(x - s.x) <= s.w + 4 && Math.abs(y - s.y) <= s.h + 4;
    return [...this.shapes.values()].findLast(isHit);
  }

  #press(event) {
    if (event.button || !event.isPrimary) return;
    const at = this.#point(event);
    const shape = this.shapes.get(event.target.closest(".cp-node")?.dataset.node) ?? this.#shapeAt(at);
    this.#drag = {
      start: at,
      at,
      name: shape?.node.name,
      grip: shape && { x: at.x - shape.x, y: at.y - shape.y },
      edge: event.target.closest(".cp-edge")?.dataset,
      isLinking: event.target.matches(".handle"),
      dismisses: Boolean(this.#overlay),
    };
    this.#close();
    this.svg.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag || !event.isPrimary) return;
    const at = this.#point(event);
    drag.isMoving ||= Math.hypot(at.x - drag.start.x, at.y - drag.start.y) > DRAG_THRESHOLD;
    if (!drag.isMoving) return;
    if (drag.name === undefined) {
      this.camera.x += at.x - drag.at.x;
      this.camera.y += at.y - drag.at.y;
    } else {
      drag.over = this.#shapeAt(at, drag.name)?.node.name;
    }
    drag.at = at;
    this.redraw();
  }

  #release() {
    const drag = this.#drag;
    if (!drag) return;
    const shape = this.shapes.get(drag.name);
    this.#drag = null;
    this.#pressed = drag.isMoving ? null : drag;
    if (this.#pressed) return;
    if (drag.over !== undefined) request(this, "add_edge", { source: drag.name, target: drag.over });
    else if (shape && !drag.isLinking) this.#place(shape.node, this.#inGraph(this.#dropPoint(drag)));
    this.redraw();
  }

  #abandon() {
    this.#drag = null;
    this.#close();
    this.redraw();
  }

  /** The second click of a double click would fall on whatever the first has uncovered. */
  #click({ detail }) {
    if (!this.#pressed || detail > 1) return;
    const { at, edge, dismisses, name } = this.#pressed;
    const shape = this.shapes.get(name);
    if (shape) this.#choose(shape);
    else if (edge) this.#offerRemoval({ source: edge.source, target: edge.target }, at);
    else if (dismisses) return;
    else if (this.graph.isPicking) request(this, "deselect");
    else request(this, "add_node", this.#inGraph(at));
  }

  /** The node stays where it was dropped while the kernel answers. */
  #place(node, point) {
    Object.assign(node, point);
    request(this, "move_node", { name: node.name, ...point });
  }

  #choose({ node, x, y, h }) {
    request(this, "select", { name: node.name });
    if (!node.choices) return;
    const pick = (state) => () => {
      request(this, "pick", { name: node.name, state });
      this.#close(node.name);
    };
    const states = node.choices.map((state) => button(state, `Set ${node.name} to ${state}`, pick(state)));
    states[node.choices.indexOf(node.value)]?.setAttribute("aria-pressed", true);
    const free = node.value && button("leave alone", `Leave ${node.name} alone`, pick(null));
    this.#open(element("div", { class: "cp-popup" }, element("span", {}, `Set ${node.name} to`), states, free), x, y + h + 6);
  }

  #offerRemoval(edge, { x, y }) {
    const remove = () => {
      request(this, "remove_edge", edge);
      this.#close();
    };
    this.#open(element("div", { class: "cp-popup" }, button("Remove edge", "Remove edge", remove)), x, y + 8);
    this.#edge = edge;
  }

  #rename(shape) {
    if (!shape || shape.node.choices) return;
    const name = shape.node.name;
    const field = element("input", { class: "cp-rename", value: name, "aria-label": `New name for ${name}` });
    field.commit = () => field.value !== name && request(this, "rename_node", { name, value: field.value });
    this.#open(field, shape.x, shape.y - 14);
    field.select();
  }

  #open(overlay, x, y) {
    this.#close();
    this.append(overlay);
    const within = (value, most) => `${Math.max(2, Math.min(most - 2, value))}px`;
    overlay.style.left = within(x - overlay.offsetWidth / 2, this.clientWidth - overlay.offsetWidth);
    overlay.style.top = within(y, this.clientHeight - overlay.offsetHeight);
    (overlay.querySelector("button") ?? overlay).focus({ preventScroll: true });
    this.#overlay = overlay;
  }

  #close(refocus) {
    const overlay = this.#overlay;
    if (!overlay) return;
    this.#overlay = this.#edge = null;
    overlay.commit?.();
    // Removing an element inside its own focusout is an error, so that waits a moment.
    overlay.hidden = true;
    setTimeout(() => overlay.remove());
    [...this.querySelectorAll(".cp-node")].find((node) => node.dataset.node === refocus)?.focus();
    this.redraw();
  }

  #key(event) {
    const shape = this.shapes.get(event.target.dataset.node);
    const edge = this.#edge ?? (event.target.matches(".cp-edge") && { ...event.target.dataset });
    const deletes = event.key === "Delete" || event.key === "Backspace";
    if (deletes && event.repeat && event.target !== this.#overlay) return;
    if (event.key === "Escape") {
      if (this.#overlay) this.#overlay.commit = null;
      else request(this, "deselect");
      this.#abandon();
    } else if (event.key === "Enter" && event.target === this.#overlay) this.#close();
    else if (deletes && edge) {
      request(this, "remove_edge", edge);
      this.#close();
    } else if (!shape) return;
    else if (deletes) request(this, "remove_node", { name: shape.node.name });
    else if (event.key === "Enter" || event.key === " ") this.#choose(shape);
    else if (event.key === "F2") this.#rename(shape);
    else if (event.key in ARROW_KEYS) {
      const [dx, dy] = ARROW_KEYS[event.key];
      this.#place(shape.node, this.#inGraph({ x: shape.x + 12 * dx, y: shape.y + 12 * dy }));
    } else return;
    event.preventDefault();
  }

  /** A plain wheel scrolls the page. With Ctrl, as in a pinch, it zooms. */
  #wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.#zoom(Math.exp(-Math.max(-40, Math.min(40, event.deltaY)) / 150), this.#point(event));
  }

  #zoom(factor, about = { x: this.clientWidth / 2, y: this.clientHeight / 2 }) {
    const { x, y, scaleX, scaleY } = this.camera;
    if (factor > 1 ? scaleX > 2 : scaleX < 0.03) return;
    this.camera = {
      x: about.x + (x - about.x) * factor,
      y: about.y + (y - about.y) * factor,
      scaleX: scaleX * factor,
      scaleY: scaleY * factor,
    };
    this.redraw();
  }
}

defineOnce("cp-graph-editor", GraphEditor);
