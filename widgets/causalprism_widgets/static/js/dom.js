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

/** Ask the panel that holds `source` to run one of its actions. */
function request(source, action, args = {}) {
  source.dispatchEvent(new CustomEvent("cp-action", { bubbles: true, detail: { action, args } }));
}

/** Make the children of `shown` like those of `wanted`, keeping focus, scroll and drawn figures. */
function morph(shown, wanted, keepValues = false) {
  const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;
  const wantedKeys = new Set([...wanted.childNodes].map(keyOf));
  for (const child of [...shown.childNodes]) if (!wantedKeys.has(keyOf(child))) child.remove();
  let next = shown.firstChild;
  for (const child of [...wanted.childNodes]) {
    // White space between tags must not decide which elements pair up.
    while (next?.nodeType === Node.TEXT_NODE && child.nodeType !== Node.TEXT_NODE) {
      next = next.nextSibling;
      (next?.previousSibling ?? shown.lastChild).remove();
    }
    if (next && keyOf(next) === keyOf(child)) {
      morphNode(next, child, keepValues);
      next = next.nextSibling;
    } else {
      shown.insertBefore(child, next);
    }
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

function morphNode(shown, wanted, keepValues) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== wanted.nodeValue) shown.nodeValue = wanted.nodeValue;
    return;
  }
  const drawsItself = shown.localName.startsWith("cp-");
  // A field's value is left to showValue: setting the attribute would lose the selection.
  const isLocal = (name) =>
    name === "open" || (name === "value" && shown.localName === "input") || (drawsItself && !/^(data-|aria-label|class)/.test(name));
  const value = wanted.value;
  for (const name of shown.getAttributeNames()) {
    if (!wanted.hasAttribute(name) && !isLocal(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value && !isLocal(name)) shown.setAttribute(name, value);
  }
  if (!drawsItself) morph(shown, wanted, keepValues);
  if (!keepValues && shown.matches("input, select, textarea")) showValue(shown, wanted, value);
}

function showValue(field, wanted, value) {
  if (field.isBeingEdited || field.type === "file") return;
  field.checked = wanted.checked;
  if (field.value === value) return;
  const wasSelected = field.selectionStart === 0 && field.selectionEnd === field.value.length;
  field.value = value;
  if (wasSelected && field === document.activeElement) field.select();
}
