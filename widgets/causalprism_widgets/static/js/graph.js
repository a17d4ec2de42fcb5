// <cp-graph data-graph="…"> draws nodes and edges. graphs.py describes the data.

const NODE_HEIGHT = 30;
const LONGEST_LABEL = 16;
const SMALLEST_LEGIBLE = 0.68;
const MOST_NAMED_DOTS = 12;
const MOST_MARKED_DOTS = 5;
// From the middle outwards, so that the middle wins a tie.
const LABEL_PLACES = [0.5, 0.43, 0.57, 0.36, 0.64, 0.29, 0.71, 0.22, 0.78];
const LABEL_ROOM = 18;
const MOST_NODES_TO_AVOID = 150;

const shortened = (name) => (name.length > LONGEST_LABEL ? `${name.slice(0, LONGEST_LABEL - 1)}…` : name);
const ruler = document.createElement("canvas").getContext("2d");

class Graph extends HTMLElement {
  static observedAttributes = ["data-graph"];
  #sizes = new ResizeObserver(() => this.#measure());
  #box = { width: 0, height: 0 };
  graph = { nodes: [], edges: [] };
  camera = { x: 0, y: 0, scaleX: 1, scaleY: 1 };
  shapes = new Map();
  keepsProportions = false;
  margin = { x: 8, top: 10, bottom: 22 };

  connectedCallback() {
    this.svg ??= this.appendChild(element("svg"));
    this.#sizes.observe(this);
    this.#measure();
  }

  disconnectedCallback() {
    this.#sizes.disconnect();
  }

  attributeChangedCallback() {
    const before = this.graph.view;
    this.graph = JSON.parse(this.dataset.graph);
    this.redraw(!this.keepsProportions || this.graph.view !== before || this.isOutOfSight());
  }

  isOutOfSight() {
    return false;
  }

  /** Measuring at each redraw would lay the page out while it is half patched. */
  #measure() {
    this.#box = { width: this.clientWidth, height: this.clientHeight, font: getComputedStyle(this).fontFamily };
    this.redraw(true);
  }

  redraw(refit = false) {
    if (!this.#box.width) return;
    ruler.font = `600 13px ${this.#box.font}`;
    const widths = this.graph.nodes.map((n) => Math.max(40, ruler.measureText(shortened(n.name)).width + 22));
    if (refit) this.#fit(widths);
    const { x, y, scaleX, scaleY } = this.camera;
    const size = Math.min(Math.max(1, scaleX), scaleX * 1.2, scaleY * 1.5);
    const isDot = size < SMALLEST_LEGIBLE;
    const radius = Math.max(3, Math.min(8, 30 * scaleX, 24 * scaleY));
    this.shapes = new Map(
      this.graph.nodes.map((node, i) => [
        node.name,
        {
          node,
          isDot,
          size,
          x: x + node.x * scaleX,
          y: y + node.y * scaleY,
          w: isDot ? radius : (widths[i] * size) / 2,
          h: isDot ? radius : (NODE_HEIGHT * size) / 2,
        },
      ]),
    );
    const wanted = new DocumentFragment();
    wanted.append(...this.drawings().filter(Boolean));
    morph(this.svg, wanted);
  }

  drawings() {
    const pairs = new Set(this.graph.edges.map((edge) => JSON.stringify([edge.source, edge.target])));
    const isMutual = (edge) => pairs.has(JSON.stringify([edge.target, edge.source]));
    const shapes = [...this.shapes.values()];
    return [
      element("g", {}, this.graph.edges.map((edge) => this.drawEdge(edge, isMutual(edge)))),
      element("g", {}, shapes.map((shape) => this.drawNode(shape))),
      element("g", {}, this.#drawCaptions(shapes)),
      element("g", {}, this.#drawEdgeLabels(isMutual)),
    ];
  }

  #fit(widths) {
    const nodes = this.graph.nodes;
    const span = (values) => (nodes.length ? [Math.min(...values), Math.max(...values)] : [0, 0]);
    const [left, right] = span(nodes.flatMap((n, i) => [n.x - widths[i] * 0.6, n.x + widths[i] * 0.6]));
    const [top, bottom] = span(nodes.map((n) => n.y));
    const height = this.#box.height - this.margin.top - this.margin.bottom;
    const largest = this.#box.height > 230 ? 1.25 : 1;
    let scaleX = Math.min(largest, (this.#box.width - 2 * this.margin.x) / (right - left || 1));
    let scaleY = Math.min(largest, (height - NODE_HEIGHT * Math.min(1, scaleX * 1.2, height / (bottom - top || 1) * 1.5)) / (bottom - top || 1));
    scaleY = Math.max(0.01, Math.min(scaleY, scaleX * (this.keepsProportions ? 1.8 : 4)));
    if (this.keepsProportions) scaleX = Math.min(scaleX, scaleY * 2.4);
    this.camera = {
      scaleX,
      scaleY,
      x: (this.#box.width - (left + right) * scaleX) / 2,
      y: this.margin.top + (height - (top + bottom) * scaleY) / 2,
    };
  }

  drawNode({ node, x, y, w, h, isDot, size }) {
    return element(
      "g",
      {
        class: `cp-node ${node.kind ?? ""}`,
        transform: `translate(${x} ${y})`,
        style: node.colour && `--mark: ${node.colour}`,
        "data-node": node.name,
      },
      element("title", {}, node.title ?? (node.value ? `${node.name} = ${node.value}` : node.name)),
      element("rect", { x: -w, y: -h, width: 2 * w, height: 2 * h, rx: h }),
      !isDot && element("text", { "font-size": 13 * size }, shortened(node.name)),
    );
  }

  /** Values, and the names that dots have no room for. Those that matter most are placed first. */
  #drawCaptions(shapes) {
    const rank = ({ node }) => (/current|selected|fault/.test(node.kind ?? "") ? 2 : node.colour ? 1 : 0);
    const isCrowded = shapes.filter(rank).length > MOST_MARKED_DOTS;
    const leastRank = shapes.length <= MOST_NAMED_DOTS ? 0 : isCrowded ? 2 : 1;
    const needsCaption = (shape) => (shape.isDot ? rank(shape) >= leastRank : shape.node.value);
    const placed = [];
    return shapes.filter(needsCaption).sort((a, b) => rank(b) - rank(a)).map((shape) => {
      const { node, x, y, h, isDot } = shape;
      const text = [isDot && shortened(node.name), node.value && `= ${shortened(node.value)}`].filter(Boolean).join(" ");
      const half = ruler.measureText(text).width * (rank(shape) ? 0.47 : 0.42);
      const inside = x < 0 || x > this.#box.width ? x : Math.max(half, Math.min(this.#box.width - half, x));
      const isFree = (at) => placed.every((other) => Math.abs(other.x - inside) > other.half + half || Math.abs(other.y - at) > 12);
      const height = [y + h + 9, y - h - 8].find(isFree);
      if (height === undefined) return null;
      placed.push({ x: inside, y: height, half });
      return element("text", { class: `cp-caption ${rank(shape) ? "" : "minor"}`, x: inside, y: height }, text);
    });
  }

  /** Each label goes where its own arrow is furthest from the other arrows and labels. */
  #drawEdgeLabels(isMutual) {
    const labelled = this.graph.edges.filter((edge) => edge.label && !this.shapes.get(edge.source).isDot);
    const paths = labelled.map((edge) => {
      const [from, to] = [this.shapes.get(edge.source), this.shapes.get(edge.target)];
      const curve = (from === to ? loopOver(from) : this.#route(from, to, isMutual(edge))).flat();
      return LABEL_PLACES.map((share) => along(curve, share));
    });
    const placed = [];
    return labelled.map((edge, own) => {
      const others = paths.filter((_, index) => index !== own).flat();
      const room = (at, points) => Math.min(LABEL_ROOM, ...points.map((p) => Math.hypot((p.x - at.x) / 2, p.y - at.y)));
      const score = (at) => 3 * room(at, placed) + room(at, others);
      const best = paths[own].reduce((one, other) => (score(other) > score(one) ? other : one));
      placed.push(best);
      return element("text", { class: "cp-caption cp-edge-label", x: best.x, y: best.y }, edge.label);
    });
  }

  drawEdge(edge, isMutual = false, to = this.shapes.get(edge.target)) {
    const from = this.shapes.get(edge.source);
    const [start, control, end] = from === to ? loopOver(from) : this.#route(from, to, isMutual);
    const angle = (Math.atan2(end.y - control.at(-1).y, end.x - control.at(-1).x) * 180) / Math.PI;
    const through = control.map((point) => `${point.x} ${point.y}`).join(" ");
    const d = `M${start.x} ${start.y} ${control.length > 1 ? "C" : "Q"}${through} ${end.x} ${end.y}`;
    const head = `translate(${end.x} ${end.y}) rotate(${angle}) scale(${from.isDot ? 0.6 : 1})`;
    return element(
      "g",
      {
        class: `cp-edge ${edge.kind ?? ""}`,
        style: `--width: ${edge.width ?? (from.isDot ? 1 : 1.5)}px;${edge.colour ? `--line: ${edge.colour}` : ""}`,
        "data-source": edge.source,
        "data-target": edge.target,
      },
      element("title", {}, edge.title ?? `${edge.source} → ${edge.target}`),
      element("path", { class: "reach", d }),
      element("path", { class: "line", d }),
      element("path", { class: "head", d: "M3 0 L-6 -4.2 L-6 4.2 Z", transform: head }),
    );
  }

  /** A straight line, bent aside where it would pass through another node. */
  #route(from, to, isMutual) {
    const [dx, dy] = [to.x - from.x, to.y - from.y];
    const length = Math.hypot(dx, dy) || 1;
    let bend = isMutual ? 26 : 0;
    for (const other of this.shapes.size <= MOST_NODES_TO_AVOID ? this.shapes.values() : []) {
      const along = ((other.x - from.x) * dx + (other.y - from.y) * dy) / length ** 2;
      const aside = ((other.y - from.y) * dx - (other.x - from.x) * dy) / length;
      const clearance = Math.hypot((other.w * dy) / length, (other.h * dx) / length) + 7;
      if (other === from || other === to || along < 0.1 || along > 0.9) continue;
      if (Math.abs(aside) >= clearance) continue;
      const needed = (aside - (aside >= 0 ? clearance : -clearance)) / (2 * along * (1 - along));
      if (Math.abs(needed) > Math.abs(bend)) bend = Math.max(-length / 2, Math.min(length / 2, needed));
    }
    const control = {
      x: (from.x + to.x) / 2 - (dy / length) * bend,
      y: (from.y + to.y) / 2 + (dx / length) * bend,
    };
    return [onBorder(from, control, 0), [control], onBorder(to, control, from.isDot ? 3 : 5)];
  }
}

function onBorder({ x, y, w, h }, toward, gap) {
  const [dx, dy] = [toward.x - x, toward.y - y];
  const power = w > 1.5 * h ? 3.2 : 2.2;
  const reach = (Math.abs(dx / (w + gap)) ** power + Math.abs(dy / (h + gap)) ** power) ** (1 / power);
  return reach ? { x: x + dx / reach, y: y + dy / reach } : { x, y };
}

function loopOver({ x, y, h }) {
  const controls = [-1, 1].map((side) => ({ x: x + 24 * side, y: y - h - 28 }));
  return [{ x: x - 7, y: y - h }, controls, { x: x + 8, y: y - h - 4 }];
}

defineOnce("cp-graph", Graph);

/** The point at a share of the way along a Bézier curve. */
function along(points, share) {
  const between = (p, i) => ({ x: p.x + (points[i + 1].x - p.x) * share, y: p.y + (points[i + 1].y - p.y) * share });
  return points.length === 1 ? points[0] : along(points.slice(0, -1).map(between), share);
}
