// Small DOM tools. The scripts in this folder are joined into one module by assets.py.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "circle", "text", "title"]);

/** An element with attributes and children. Strings become text, never markup. */
function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null && value !== false) made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Every widget loads this module anew, and the first to define a tag serves them all. */
function defineOnce(tag, type) {
  if (!customElements.get(tag)) customElements.define(tag, type);
}

function button(content, label, onClick) {
  const made = element("button", { type: "button", title: label, "aria-label": label }, content);
  made.addEventListener("click", (event) => event.detail > 1 && !made.dataset.repeats ? null : onClick());
  // Safari gives a button no focus, so a press would close its menu before the click.
  made.addEventListener("mousedown", (event) => event.preventDefault());
  return made;
}

/** Wait until the browser has nothing more urgent to do, such as a click, a message or a frame. */
function lull() {
  return window.scheduler?.postTask(() => {}, { priority: "background" }) ?? new Promise((resolve) => setTimeout(resolve));
}

/** Ask the panel that holds `source` to run one of its actions. Gives the bytes of its answer. */
function request(source, action, args = {}, options = {}) {
  const detail = { message: { action, args }, options };
  source.dispatchEvent(new CustomEvent("cp-action", { bubbles: true, detail }));
  return detail.answer;
}

/** Make the children of `shown` like those of `wanted`, keeping focus, scroll and drawn figures. */
function morph(shown, wanted, keepValues = false) {
  // Idiomorph pairs elements by id. A data-key need only differ from those beside it.
  shown.keyPrefix ??= `cp${Math.random()}`;
  for (const keyed of wanted.querySelectorAll("[data-key]")) {
    keyed.id = `${keyed.parentElement?.closest("[data-key]")?.id ?? shown.keyPrefix}/${keyed.dataset.key}`;
  }
  const beforeNodeMorphed = (old, fresh) => {
    if (old instanceof SVGElement) return !old.isEqualNode(fresh);
    if (!old.localName?.startsWith("cp-")) return true;
    // These elements draw their own content.
    for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
    return false;
  };
  const beforeAttributeUpdated = (name, old) => {
    if (name === "value" && old.matches("input, textarea")) return false; // left to showValue
    return name !== "open" && !(keepValues && (name === "checked" || name === "selected"));
  };
  const afterNodeMorphed = (old, fresh) => keepValues || (old.matches?.("input, select, textarea") && showValue(old, fresh.value));
  const callbacks = { beforeNodeMorphed, beforeAttributeUpdated, afterNodeMorphed };
  Idiomorph.morph(shown, wanted, { morphStyle: "innerHTML", restoreFocus: false, callbacks });
}

function showValue(field, value) {
  if (field.isBeingEdited || field.type === "file" || field.value === value) return;
  const wasSelected = field.selectionStart === 0 && field.selectionEnd === field.value.length;
  field.value = value;
  if (wasSelected && field === document.activeElement) field.select();
}
