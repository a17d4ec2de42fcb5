// One message at a time, at the foot of the window. An error or a warning stays until the user moves on.

const NOTICE_SECONDS = 7;
const TIME_TO_SEE_MS = 1200;

/** One of the kind "busy" stays until its work removes it, and has its own `control`. */
function showNotice({ text, kind }, control) {
  document.querySelector(".cp-notice")?.remove();
  const close = element("button", { type: "button", "aria-label": "Dismiss" }, "×");
  const role = /info|busy/.test(kind) ? "status" : "alert";
  const notice = element("div", { class: `cp cp-notice ${kind}`, role }, element("span", {}, text), control ?? close);
  notice.shownAt = performance.now();
  close.addEventListener("click", () => notice.remove());
  if (kind === "info") setTimeout(() => notice.remove(), NOTICE_SECONDS * 1000);
  document.body.append(notice);
  // As a popover it is seen above a panel that is being presented.
  notice.popover = "manual";
  notice.showPopover();
  return notice;
}

function dismissOldNotice() {
  const notice = document.querySelector(".cp-notice:not(.busy)");
  if (notice && performance.now() - notice.shownAt > TIME_TO_SEE_MS) notice.remove();
}
