// Turns what the user does to a panel's HTML into actions.
//   data-action, data-args   a click, or a field's new value, runs that action
//   data-repeats             each click of a quick series counts; elsewhere a double click is one
//   data-present             a click starts or ends Present mode
//   data-enter               Enter in a field in here presses the primary button
//   data-live                a slider also reports while it is dragged
//   data-shortcut            keys that click this element
//   data-grid                a table whose fields take arrow keys and a paste from a spreadsheet
//   data-leave               focus leaving this element runs that action
//   data-drop                a file dropped here goes to the file field inside

const FIELDS = "input, select, textarea";
const actionOf = ({ dataset }) => ({ action: dataset.action, args: JSON.parse(dataset.args ?? "{}") });

function attachControls(root, { run, runLatest }, signal) {
  const on = (type, handler, target = root) => target.addEventListener(type, handler, { signal });
  const withValue = (field) => {
    const { action, args } = actionOf(field);
    const value = field.type === "checkbox" ? field.checked : field.value;
    return { action, args: { ...args, value } };
  };

  let lastClicked;
  on("cp-action", ({ detail }) => (detail.answer = run(detail.message, detail.options)));
  on("click", (event) => {
    const source = event.target.closest("[data-action], [data-present]");
    if (!source || source.matches(FIELDS) || source.ariaDisabled === "true") return;
    // By a second click the page has changed, and another control may lie under the pointer.
    if (event.detail > 1 && !("repeats" in source.dataset && source === lastClicked)) return;
    lastClicked = source;
    if ("present" in source.dataset) return togglePresenting(root);
    source.closest("details.cp-menu")?.removeAttribute("open");
    run(actionOf(source));
  });
  on("input", ({ target }) => {
    target.isBeingEdited = target.matches("textarea, input:not([type=checkbox], [type=radio], [type=file])");
    if ("live" in target.dataset) runLatest(withValue(target));
  });
  const commit = (target) => {
    target.isBeingEdited = false;
    if (!target.dataset.action) return;
    if (target.type === "file") {
      if (target.files.length) run(actionOf(target), { files: { file: target.files[0] } });
      target.value = "";
      target.closest("details.cp-menu")?.removeAttribute("open");
    } else ("live" in target.dataset ? runLatest : run)(withValue(target));
  };
  on("change", ({ target }) => commit(target));
  on("focusout", ({ target, relatedTarget }) => {
    // Typing what a field already held fires no change, but it is an answer all the same.
    if (target.isBeingEdited) commit(target);
    const left = target.closest("[data-leave]");
    if (left && !left.contains(relatedTarget)) run({ action: left.dataset.leave, args: {} });
  });
  on("focusin", ({ target }) => target.matches("input[inputmode]") && target.select());
  on("paste", (event) => pasteIntoGrid(event, run));
  on("keydown", moveInGrid);
  on("keydown", ({ key, target }) => {
    const control = key === "Enter" && target.matches(FIELDS) && target.closest("[data-enter]")?.querySelector(".primary");
    if (control) pressAfterTyping(control, target);
  });
  on("keydown", (event) => pressShortcut(event, root), document);
  on("pointerdown", ({ target }) => closeMenus(root, target), document);
  on("focusin", ({ target }) => closeMenus(root, target), document);
  on("keydown", ({ key }) => key === "Escape" && closeMenus(root, null), document);
  on("dragover", (event) => event.target.closest("[data-drop]") && event.preventDefault());
  on("drop", (event) => {
    const field = event.target.closest("[data-drop]")?.querySelector("input[type=file]");
    if (!field || !event.dataTransfer.files.length) return;
    event.preventDefault();
    run(actionOf(field), { files: { file: event.dataTransfer.files[0] } });
  });
}

function closeMenus(root, inside) {
  for (const menu of root.querySelectorAll("details.cp-menu[open]")) menu.open = menu.contains(inside);
}

function pasteIntoGrid(event, run) {
  const text = event.clipboardData.getData("text");
  if (!event.target.matches("[data-grid] td input") || !/[\t\n]/.test(text.trim())) return;
  event.preventDefault();
  event.target.isBeingEdited = false;
  run({ action: "paste", args: { ...actionOf(event.target).args, value: text } });
}

function moveInGrid(event) {
  const cell = event.target.closest("[data-grid] td");
  const step = { ArrowUp: "previous", ArrowDown: "next", Enter: "next" }[event.key];
  const field = cell?.parentElement[`${step}ElementSibling`]?.cells[cell.cellIndex]?.querySelector("input");
  if (!field) return;
  event.preventDefault();
  field.focus();
}

/** Keys reach a panel from anywhere in its `.cp-scope`, and from a bare page if it is the app. */
function pressShortcut(event, root) {
  const { target } = event;
  const scope = root.closest(".cp-scope") ?? root;
  const isOurs = scope.contains(target) || (target === document.body && root.closest(".cp-app"));
  const hasModifier = event.ctrlKey || event.metaKey;
  const keys = `${hasModifier ? "ctrl+" : ""}${event.shiftKey ? "shift+" : ""}${event.key?.toLowerCase()}`;
  // A field has its own use for plain keys and, while it is being typed in, for undo and redo.
  const isTyping = target.isBeingEdited || target.matches(".cp-rename");
  const isTheFields = hasModifier ? isTyping && /\+[zy]$/.test(keys) : target.matches(FIELDS);
  if (!isOurs || isTheFields || event.defaultPrevented || event.altKey || !root.getClientRects().length) return;
  const control = root.querySelector(`[data-shortcut~="${CSS.escape(keys)}"]`);
  if (!control) return;
  event.preventDefault();
  if (isTyping) pressAfterTyping(control, target);
  else control.click();
}

/** Leaving the field sends what was typed, ahead of the control's action. */
function pressAfterTyping(control, field) {
  field.blur();
  control.click();
  field.focus();
}

/** <cp-timer data-key="…"> asks for "tick" once, a little after it appears. */
class Timer extends HTMLElement {
  connectedCallback() {
    this.timer = setTimeout(() => request(this, "tick"), 1800);
  }

  disconnectedCallback() {
    clearTimeout(this.timer);
  }
}

defineOnce("cp-timer", Timer);
