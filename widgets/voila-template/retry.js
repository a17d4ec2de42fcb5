// ipywidgets looks for a widget's model for two seconds. If the models arrive just as it gives up,
// as they can on a slow machine, it never looks again. No work exists yet, so load once more.
if (Date.now() - (history.state?.retriedAt ?? 0) > 60_000) {
  const watcher = new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    if (!added.some((node) => node.nodeValue === "Error displaying widget: model not found")) return;
    history.replaceState({ retriedAt: Date.now() }, "");
    location.reload();
  });
  addEventListener("pointerdown", (event) => event.target.closest(".cp") && watcher.disconnect());
  watcher.observe(document.documentElement, { childList: true, subtree: true });
}
