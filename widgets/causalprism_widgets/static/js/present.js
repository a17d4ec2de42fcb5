// Present mode: one panel alone fills the screen, scaled up for the back of a room.

// The panel is laid out for a window of about this size, and then scaled.
const STAGE = { width: 1000, height: 600 };

function togglePresenting(panel) {
  if (panel.stopPresenting) return panel.stopPresenting();
  const stop = new AbortController();
  const fit = () => panel.style.setProperty("--scale", Math.max(1, Math.min(innerWidth / STAGE.width, innerHeight / STAGE.height)));
  const on = (type, handler) => addEventListener(type, handler, { signal: stop.signal });
  panel.stopPresenting = () => {
    stop.abort();
    panel.stopPresenting = panel.popover = null;
    if (document.fullscreenElement) document.exitFullscreen();
  };
  // A popover lies above everything, and no notebook cell clips it.
  const raise = () => {
    panel.togglePopover(false);
    panel.showPopover();
    panel.querySelector("[data-present]").focus();
  };
  panel.popover = "manual";
  fit();
  raise();
  on("resize", fit);
  on("keydown", ({ key }) => key === "Escape" && panel.stopPresenting());
  on("fullscreenchange", () => (document.fullscreenElement ? raise() : panel.stopPresenting()));
  // Where the browser refuses the whole screen, the window will do.
  document.documentElement.requestFullscreen?.().catch(() => {});
}
