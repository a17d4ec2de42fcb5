// ipywidgets looks for a widget's model for two seconds. If the models arrive just as it gives up,
// as they can on a slow machine, it never looks again. No work exists yet, so load once more.
if (performance.getEntriesByType("navigation")[0]?.type !== "reload") {
  const watcher = new MutationObserver((changes) => {
    const added = changes.flatMap((change) => [...change.addedNodes]);
    if (added.some((node) => node.nodeValue === "Error displaying widget: model not found")) location.reload();
  });
  addEventListener("pointerdown", (event) => event.target.closest(".cp") && watcher.disconnect());
  watcher.observe(document.documentElement, { childList: true, subtree: true });
}
