// The widget: it shows the HTML that view.py renders, and sends actions back.

const SLOW_MS = 600;
const PATIENCE_MS = 15_000;

/** Requests to the kernel. Each is answered. */
function openChannel(model) {
  const waiting = new Map();
  const prefix = Math.random();
  let count = 0;
  const channel = {
    send(content, buffers = [], { quietly = false } = {}) {
      const id = `${prefix} ${count++}`;
      const text = "No answer yet. Python is busy, or has stopped.";
      const worry = setTimeout(() => quietly || showNotice({ text, kind: "info" }), PATIENCE_MS);
      model.send({ ...content, id }, undefined, buffers);
      return new Promise((resolve) => waiting.set(id, resolve)).finally(() => {
        clearTimeout(worry);
        waiting.delete(id);
      });
    },
    receive(message, buffers) {
      // A panel may be on screen twice, and only the copy that asked should download.
      if (!message.answers?.startsWith(prefix)) return;
      if (message.download) download(message.download, buffers[0]);
      if (message.link) copyLink(message.link);
      waiting.get(message.answers)?.(buffers);
    },
  };
  return channel;
}

function render({ model, el }) {
  const stop = new AbortController();
  const channel = openChannel(model);
  let pending = 0;
  let latest = null;

  function paint() {
    const wanted = document.createElement("template");
    wanted.innerHTML = model.get("html");
    // While requests are on their way, the fields are newer than the HTML.
    morph(el, wanted.content, pending > 0);
  }

  async function whileBusy(work) {
    el.setAttribute("aria-busy", "true");
    pending++;
    const slow = setTimeout(() => el.classList.add("cp-is-slow"), SLOW_MS);
    try {
      return await work();
    } finally {
      clearTimeout(slow);
      if (!--pending) {
        el.removeAttribute("aria-busy");
        el.classList.remove("cp-is-slow");
      }
      paint();
    }
  }

  /** `quietly` is for a request that the user did not make. */
  function run(message, { files = {}, quietly = false } = {}) {
    if (quietly) return channel.send(message, [], { quietly });
    dismissOldNotice();
    return whileBusy(() => upload(channel, files, message, model.get("upload_limit")));
  }

  /** For a slider: one request at a time, and then only its newest value. */
  function runLatest(message) {
    const isRunning = latest;
    latest = message;
    if (isRunning) return;
    dismissOldNotice();
    whileBusy(async () => {
      for (let sent = null; sent !== latest; ) {
        if (sent) paint();
        await channel.send((sent = latest));
      }
      latest = null;
    });
  }

  const listeners = {
    "change:html": () => pending || paint(), // otherwise the answer follows, and paints
    "change:notice": () => model.get("notice").text && showNotice(model.get("notice")),
    "msg:custom": channel.receive,
  };
  // These keep MathJax away from users' names, and JupyterLab's shortcuts away from their typing.
  el.classList.add("cp", "tex2jax_ignore", "mathjax_ignore");
  el.dataset.lmSuppressShortcuts = "true";
  // Style sheets ask how wide the cell is. A :has() there would slow every redraw of a figure.
  const shown = new ResizeObserver(() => el.closest(".cp-app, .jp-OutputArea-output")?.classList.add("cp-frame"));
  shown.observe(el);
  attachControls(el, { run, runLatest }, stop.signal);
  for (const [event, listener] of Object.entries(listeners)) model.on(event, listener);
  // A notebook shows the state of its kernel itself.
  if ("voila" in document.body.dataset) watchConnection(model.widget_manager.kernel, model.get("relaunch"));
  // Starting plotly.js holds the page up, so a panel is greyed out and takes no click until then.
  el.inert = true;
  needPlotly(channel, stop.signal).then(() => (el.inert = false));
  paint();
  if (model.get("notice").kind === "error") showNotice(model.get("notice"));
  return () => {
    stop.abort();
    shown.disconnect();
    el.stopPresenting?.();
    for (const [event, listener] of Object.entries(listeners)) model.off(event, listener);
  };
}

if (!document.getElementById("cp-styles")) document.head.append(element("style", { id: "cp-styles" }, STYLES));

export default { render };
