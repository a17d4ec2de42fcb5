// A notice that lasts for as long as the kernel is out of reach, with the way back.

// A socket that drops is opened again at once, which is not worth a notice.
const RECONNECTION_MS = 2000;

/** `kernel` is JupyterLab's connection to it, which Voilà uses too. */
function watchConnection(kernel, relaunch) {
  if (!kernel || kernel.isWatchedByCausalprism) return;
  kernel.isWatchedByCausalprism = true;
  let hasEnded = false;
  let timer;
  const check = () => {
    hasEnded ||= /dead|restarting|terminating/.test(kernel.status);
    clearTimeout(timer);
    const isLost = hasEnded || kernel.connectionStatus !== "connected";
    timer = setTimeout(() => showStopped(isLost, relaunch), isLost && !hasEnded ? RECONNECTION_MS : 0);
  };
  // A kernel that is culled for being idle only says goodbye. Its socket stays open.
  kernel.iopubMessage.connect((_, { header }) => {
    if (header.msg_type !== "shutdown_reply") return;
    hasEnded = true;
    check();
  });
  for (const signal of [kernel.statusChanged, kernel.connectionStatusChanged, kernel.disposed]) signal.connect(check);
}

/** `relaunch` is Binder's address for a new session, if this is one. */
function showStopped(isLost, relaunch) {
  const shown = document.querySelector(".cp-stopped");
  document.body.classList.toggle("cp-is-stopped", isLost);
  if (!isLost) shown?.remove();
  if (!isLost || shown) return;
  const keeps = document.querySelector("cp-keeper") ? "Your work is kept in this browser. " : "";
  const advice = relaunch
    ? "Binder ends a session after ten idle minutes. Reload, and if that fails, launch it again."
    : "If the server was stopped, start it again, and then reload.";
  const ways = [button("Reload", "Reload", () => location.reload())];
  if (relaunch) {
    // A new session may start on another of Binder's sites, which cannot see this one's drafts.
    const problem = document.querySelector("cp-keeper[data-links]")?.kept?.text.split(" ")[0];
    const page = location.pathname.slice(location.pathname.indexOf("voila/render/"));
    const link = (tail) => `${relaunch}?urlpath=${encodeURIComponent(page + tail)}`;
    const withProblem = problem && link(LINK_PREFIX + problem);
    ways.push(element("a", { href: withProblem?.length < 8000 ? withProblem : link("") }, "Launch again"));
  }
  const text = element("span", {}, element("b", {}, "Python has stopped, so this page cannot answer. "), keeps + advice);
  document.body.appendChild(element("div", { class: "cp cp-stopped", role: "alert", popover: "manual" }, text, ways)).showPopover();
}
